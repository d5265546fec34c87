test(
  'unit',
  executable(
    'test-unit',
    'arithmetic.cpp',
    'binary_format.cpp',
    'cycle_clock.cpp',
    'grammar.cpp',
    'narrow_counts.cpp',
    'numbers.cpp',
    'statistics.cpp',
    'text.cpp',
    cpp_pch: '../support/pch.hpp',
    dependencies: library_test_dep,
  ),
  suite: 'library',
  kwargs: check_test,
)
