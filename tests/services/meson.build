if not tool_found
  subdir_done()
endif

wrapped = ['-Wl,--wrap=clock_gettime', '-Wl,--wrap=syscall']
actor = executable('actor', 'actor.cpp', dependencies: latmet_static_dep, link_args: wrapped)

# It can load another release's library, whose clocks and system calls are not wrapped.
shared_actor = executable('actor-shared', 'actor.cpp', dependencies: latmet_dep, link_args: wrapped)

stage_dep = declare_dependency(
  link_with: static_library('test-stage', 'stage.cpp', dependencies: tool_test_dep),
  dependencies: tool_test_dep,
)

services_tests = custom_target(
  input: [
    'clock_steps.cpp',
    'history.cpp',
    'identity.cpp',
    'incidents.cpp',
    'kills.cpp',
    'later_release.cpp',
    'liveness.cpp',
    'losses.cpp',
    'totals.cpp',
    'troubles.cpp',
  ],
  output: 'joined.cpp',
  kwargs: joined,
)

test(
  'services',
  executable('test-services', services_tests, dependencies: stage_dep),
  depends: [latmet_tool, actor],
  suite: 'tool',
  kwargs: check_test,
)

test(
  'marks',
  executable(
    'test-marks',
    custom_target(input: ['marks.cpp', '../live/browser.cpp', '../live/tmux.cpp'], output: 'joined-marks.cpp', kwargs: joined),
    dependencies: [stage_dep, scene_dep],
  ),
  depends: [latmet_tool, actor],
  suite: 'external',
  kwargs: check_test,
)

test(
  'upgrade',
  executable('test-upgrade', 'upgrade.cpp', dependencies: stage_dep),
  depends: [latmet_tool, shared_actor],
  suite: 'released',
  kwargs: check_test,
)
