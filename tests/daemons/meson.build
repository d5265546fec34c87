if not tool_found
  subdir_done()
endif

sandbox_dep = declare_dependency(
  link_with: static_library(
    'test-sandbox',
    'nginx_server.cpp',
    'sandbox.cpp',
    cpp_args: runs_tool['cpp_args'],
    dependencies: runner_dep,
  ),
  dependencies: runner_dep,
)

# These are two programs so that they can run side by side.
foreach daemon : ['nginx', 'postgresql']
  test(
    daemon,
    executable('test-' + daemon, daemon + '.cpp', cpp_args: runs_tool['cpp_args'], dependencies: sandbox_dep),
    suite: 'daemons',
    depends: [latmet_tool, latmet_shared],
    kwargs: check_test,
  )
endforeach
