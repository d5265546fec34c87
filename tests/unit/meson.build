test(
  'unit',
  executable('test-unit', 'numbers.cpp', dependencies: [runner_dep, shared_code_dep]),
  suite: 'library',
  kwargs: check_test,
)
