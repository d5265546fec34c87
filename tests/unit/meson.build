unit_tests = custom_target(
  input: [
    'arithmetic.cpp',
    'binary_format.cpp',
    'cycle_clock.cpp',
    'grammar.cpp',
    'narrow_counts.cpp',
    'numbers.cpp',
    'statistics.cpp',
    'text.cpp',
  ],
  output: 'joined.cpp',
  kwargs: joined,
)

test(
  'unit',
  executable('test-unit', unit_tests, dependencies: library_test_dep),
  suite: 'library',
  kwargs: check_test,
)
