if not tool_found
  subdir_done()
endif

actor = executable(
  'actor',
  'actor.cpp',
  dependencies: latmet_static_dep,
  link_args: ['-Wl,--wrap=clock_gettime', '-Wl,--wrap=syscall'],
)

test(
  'services',
  executable(
    'test-services',
    'clock_steps.cpp',
    'history.cpp',
    'identity.cpp',
    'kills.cpp',
    'liveness.cpp',
    'stage.cpp',
    'totals.cpp',
    'troubles.cpp',
    cpp_pch: '../support/pch.hpp',
    dependencies: tool_test_dep,
  ),
  depends: [latmet_tool, actor],
  suite: 'tool',
  kwargs: check_test,
)
