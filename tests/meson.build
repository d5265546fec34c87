check_dep = dependency('check', required: features['tests'])
if not check_dep.found()
  subdir_done()
endif

subdir('support')
subdir('unit')
subdir('live')
subdir('library')
subdir('programs')
subdir('tool')
subdir('bench')
