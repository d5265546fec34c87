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
      cpp_args: '-DLATMET_TOOL="@0@"'.format(latmet_tool.full_path()),
      link_depends: latmet_tool,
      include_directories: '..',
      dependencies: [latmet_dep, dependency('threads')],
    ),
    args: '4',
    suite: 'tool',
    kwargs: check_test,
  )
endif
