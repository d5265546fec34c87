if not tool_found
  subdir_done()
endif

# Static, so that a test can copy it to where another user may run it.
subject = executable('subject', 'subject.cpp', dependencies: latmet_static_dep)

known_run_dep = declare_dependency(
  link_with: static_library(
    'test-known-run',
    'known_run.cpp',
    include_directories: include_directories('..'),
    dependencies: tool_dep,
  ),
  include_directories: include_directories('..'),
  dependencies: tool_dep,
)

tool_test_dep = declare_dependency(
  link_with: static_library(
    'test-tool-fixture',
    'fixture.cpp',
    'publisher.cpp',
    dependencies: [runner_dep, known_run_dep],
  ),
  dependencies: [runner_dep, known_run_dep],
)

tool_suites = {
  'tool-files': [
    'export.cpp',
    'failures.cpp',
    'false_alarms.cpp',
    'formulas.cpp',
    'gates.cpp',
    'input.cpp',
    'limits.cpp',
    'noise.cpp',
    'precision.cpp',
    'properties.cpp',
    'report.cpp',
    'sources.cpp',
    'windows.cpp',
  ],
  'tool-live': ['record.cpp', 'set.cpp', 'targets.cpp', 'upgrading.cpp'],
  'tool-usage': ['manual.cpp', 'usage.cpp'],
}
foreach name, sources : tool_suites
  source = custom_target(input: sources, output: 'joined-' + name + '.cpp', kwargs: joined)
  test(
    name,
    executable('test-' + name, source, dependencies: tool_test_dep),
    depends: [latmet_tool, subject],
    suite: 'tool',
    kwargs: check_test,
  )
endforeach

test(
  'readers',
  executable('test-tool-readers', 'readers.cpp', dependencies: tool_test_dep),
  depends: latmet_tool,
  suite: 'external',
  kwargs: check_test,
)
