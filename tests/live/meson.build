if not tool_found
  subdir_done()
endif

known_daemon = executable('known-daemon', 'known_daemon.c', dependencies: latmet_dep, link_language: 'c')
convoy_daemon = executable(
  'convoy-daemon',
  'convoy_daemon.c',
  dependencies: [latmet_dep, dependency('threads')],
  link_language: 'c',
)
prefork_daemon = executable(
  'prefork-daemon',
  'prefork_daemon.c',
  dependencies: [latmet_dep, dependency('threads')],
  link_language: 'c',
)
troubled_daemon = executable(
  'troubled-daemon',
  'troubled_daemon.c',
  dependencies: [latmet_dep, dependency('threads')],
  link_language: 'c',
)

live_programs = {'LATMET_TOOL': latmet_tool, 'KNOWN_DAEMON': known_daemon, 'EXAMPLED': exampled, 'DRIVE': drive}
live_programs += {'CONVOY_DAEMON': convoy_daemon, 'PREFORK_DAEMON': prefork_daemon}
live_programs += {'TROUBLED_DAEMON': troubled_daemon, 'LIBRARY': latmet_shared}
live_paths = []
live_depends = []
foreach macro, program : live_programs
  live_paths += '-D@0@="@1@"'.format(macro, program.full_path())
  live_depends += program
endforeach

scene_dep = declare_dependency(
  link_with: static_library(
    'test-scene',
    'scene.cpp',
    cpp_args: live_paths,
    dependencies: [runner_dep, tool_dep],
  ),
  compile_args: live_paths,
  dependencies: [runner_dep, tool_dep],
)

# A packager leaves out those that need a browser, Prometheus or systemd with --no-suite external.
live_tests = [
  ['top', 'tool', ['top.cpp', 'replay.cpp', 'incidents.cpp', 'holders.cpp', 'tmux.cpp']],
  ['serve', 'tool', ['serve.cpp', 'connections.cpp', 'history.cpp']],
  ['page', 'external', ['page.cpp', 'page_lists.cpp', 'served_page.cpp', 'browser.cpp']],
  ['deployment', 'external', ['prometheus.cpp', 'prometheus_server.cpp', 'nginx.cpp', 'systemd.cpp']],
]
foreach each : live_tests
  source = custom_target(input: each[2], output: 'joined-' + each[0] + '.cpp', kwargs: joined)
  test(
    each[0],
    executable('test-' + each[0], source, dependencies: [scene_dep, sandbox_dep]),
    suite: each[1],
    depends: live_depends,
    kwargs: check_test,
  )
endforeach
