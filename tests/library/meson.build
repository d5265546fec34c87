library_tests = custom_target(
  input: [
    'cause.cpp',
    'classic.cpp',
    'failures.cpp',
    'idle.cpp',
    'json_lines.cpp',
    'labels.cpp',
    'latency.cpp',
    'live_settings.cpp',
    'publishing.cpp',
    'rate_limit.cpp',
    'reading.cpp',
    'scopes.cpp',
    'services.cpp',
    'settings.cpp',
    'sinks.cpp',
    'spans.cpp',
    'stages.cpp',
    'steps.cpp',
    'stuck.cpp',
    'traces.cpp',
    'watched_timers.cpp',
  ],
  output: 'joined.cpp',
  kwargs: joined,
)

test(
  'library',
  executable('test-library', library_tests, 'watched.c', dependencies: library_test_dep),
  suite: 'library',
  kwargs: check_test,
)
