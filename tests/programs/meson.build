subject = executable(
  'subject',
  'subject.c',
  dependencies: [latmet_dep, dependency('threads')],
  link_language: 'c',
)
every_macro = executable('every-macro', 'every_macro.c', dependencies: latmet_static_dep, link_language: 'c')

programs_tests = custom_target(
  input: [
    'examples.cpp',
    'exit_report.cpp',
    'logging.cpp',
    'publishing.cpp',
  ],
  output: 'joined.cpp',
  kwargs: joined,
)

test(
  'programs',
  executable('test-programs', programs_tests, dependencies: [runner_dep, shared_code_dep]),
  depends: [subject, exampled, exampled_without_latmet, drive, epoll_server, logger, batch],
  suite: 'programs',
  kwargs: check_test,
)

test(
  'linking',
  executable('test-linking', 'linking.cpp', dependencies: runner_dep),
  depends: [latmet_shared, latmet_static, every_macro],
  suite: 'programs',
  kwargs: check_test,
)
