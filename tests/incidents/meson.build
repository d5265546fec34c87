test(
  'incidents',
  executable(
    'test-incidents',
    'culprits.cpp',
    'deadlocks.cpp',
    'monitor.cpp',
    'named_locks.cpp',
    'pauses.cpp',
    'stage.cpp',
    'steps.cpp',
    'waits.cpp',
    cpp_pch: '../support/pch.hpp',
    dependencies: host_dep,
  ),
  suite: 'host',
  kwargs: check_test,
)
