test(
  'release',
  executable(
    'test-release',
    'bench_judge.cpp',
    'layers.cpp',
    'manual.cpp',
    'snapshot_format.cpp',
    dependencies: library_test_dep,
  ),
  depends: latmet_shared,
  suite: 'release',
  kwargs: check_test,
)

if tool_found
  test(
    'published-files',
    executable('test-published-files', 'published_files.cpp', dependencies: runner_dep),
    depends: latmet_tool,
    suite: 'release',
    kwargs: check_test,
  )
endif
