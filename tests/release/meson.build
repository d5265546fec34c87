test(
  'release',
  executable('test-release', 'layers.cpp', 'manual.cpp', 'snapshot_format.cpp', dependencies: library_test_dep),
  depends: latmet_shared,
  suite: 'release',
  kwargs: check_test,
)
