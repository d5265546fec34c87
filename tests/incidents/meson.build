incidents_tests = custom_target(
  input: [
    'causes.cpp',
    'culprits.cpp',
    'deadlocks.cpp',
    'handovers.cpp',
    'holds.cpp',
    'lock_kinds.cpp',
    'loops.cpp',
    'monitor.cpp',
    'named_locks.cpp',
    'other_processes.cpp',
    'pauses.cpp',
    'peers.cpp',
    'stage.cpp',
    'steps.cpp',
    'waits.cpp',
  ],
  output: 'joined.cpp',
  kwargs: joined,
)

test(
  'incidents',
  executable('test-incidents', incidents_tests, 'stalls.cpp', dependencies: host_dep),
  suite: 'host',
  kwargs: check_test,
)
