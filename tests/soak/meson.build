test(
  'soak',
  executable(
    'soak',
    'soak.cpp',
    include_directories: '..',
    dependencies: [latmet_dep, dependency('threads')],
  ),
  args: '3',
  suite: 'host',
  kwargs: check_test,
)
