subdir('library')

if tool_found
  executable(
    'bench-tool',
    'tool_bench.cpp',
    cpp_args: '-DLATMET_TOOL="@0@"'.format(latmet_tool.full_path()),
    link_depends: latmet_tool,
    dependencies: known_run_dep,
  )
  executable(
    'bench-serve',
    'serve_bench.cpp',
    cpp_args: '-DLATMET_TOOL="@0@"'.format(latmet_tool.full_path()),
    link_depends: latmet_tool,
    include_directories: '..',
    dependencies: [latmet_dep, dependency('threads')],
  )
  executable(
    'bench-views',
    'views_bench.cpp',
    cpp_args: '-DLATMET_TOOL="@0@"'.format(latmet_tool.full_path()),
    link_depends: latmet_tool,
    dependencies: [latmet_dep, cpp.find_library('util', required: false)],
  )
endif
