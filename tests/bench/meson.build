subdir('library')

if tool_found
  executable(
    'bench-tool',
    'tool_bench.cpp',
    dependencies: known_run_dep,
    kwargs: runs_tool,
  )
  executable(
    'bench-serve',
    'serve_bench.cpp',
    include_directories: '..',
    dependencies: [latmet_dep, dependency('threads')],
    kwargs: runs_tool,
  )
  executable(
    'bench-views',
    'views_bench.cpp',
    dependencies: [latmet_dep, cpp.find_library('util', required: false)],
    kwargs: runs_tool,
  )
endif
