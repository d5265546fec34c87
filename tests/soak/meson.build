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

if tool_found
  test(
    'soak-service',
    executable(
      'soak-service',
      'service.cpp',
      include_directories: '..',
      dependencies: [latmet_dep, dependency('threads')],
      kwargs: runs_tool,
    ),
    args: '4',
    suite: 'tool',
    kwargs: check_test,
  )
endif
