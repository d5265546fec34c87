check_dep = dependency('check', required: features['tests'])
if not check_dep.found()
  subdir_done()
endif

subdir('support')
subdir('unit')
subdir('daemons')
subdir('live')
subdir('library')
subdir('programs')
subdir('release')
subdir('tool')
subdir('services')
subdir('sweep')
subdir('bench')
subdir('fuzz')
subdir('soak')
subdir('host')
subdir('incidents')
subdir('stacks')

valgrind = find_program('valgrind', required: false, native: true)
if valgrind.found()
  add_test_setup(
    'valgrind',
    # The library never calls malloc, and a fork child "leaks" whatever the other threads held.
    exe_wrapper: [valgrind, '--quiet', '--error-exitcode=99', '--fair-sched=yes', '--leak-check=no'],
    env: {'CK_TIMEOUT_MULTIPLIER': '5'},
    timeout_multiplier: 3,
  )
endif
