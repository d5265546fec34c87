subject = executable(
  'subject',
  'subject.c',
  dependencies: [latmet_dep, dependency('threads')],
  link_language: 'c',
)
small_daemon = executable('small-daemon', 'small_daemon.c', dependencies: latmet_dep, link_language: 'c')
every_macro = executable('every-macro', 'every_macro.c', dependencies: latmet_static_dep, link_language: 'c')

programs_tests = custom_target(
  input: [
    'examples.cpp',
    'exit_report.cpp',
    'logging.cpp',
    'publishing.cpp',
    'weight.cpp',
  ],
  output: 'joined.cpp',
  kwargs: joined,
)

test(
  'programs',
  executable('test-programs', programs_tests, dependencies: [runner_dep, shared_code_dep]),
  depends: [subject, small_daemon, exampled, exampled_without_latmet, drive, epoll_server, logger, batch],
  suite: 'programs',
  kwargs: check_test,
)

test(
  'linking',
  executable(
    'test-linking',
    'linking.cpp',
    cpp_args: '-DIS_OPTIMISED=' + (for_size.length() != 0).to_string(),
    dependencies: runner_dep,
  ),
  depends: [latmet_shared, latmet_static, every_macro],
  suite: 'programs',
  kwargs: check_test,
)
