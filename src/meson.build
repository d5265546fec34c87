private_includes = include_directories('.')

# What the tool shares with the library. None of it keeps state.
shared_sources = files(
  'stats/histogram.cpp',
  'stats/moments.cpp',
  'stats/totals.cpp',
  'stats/tree.cpp',
  'format/escape.cpp',
  'format/json.cpp',
  'format/numbers.cpp',
  'format/output.cpp',
  'format/prometheus.cpp',
  'format/report.cpp',
  'format/utf8.cpp',
  'os/files.cpp',
  'os/guards.cpp',
  'settings/glob.cpp',
  'settings/parser.cpp',
  'settings/quantity.cpp',
  'settings/rule.cpp',
  'settings/words.cpp',
  'monitor/run_files.cpp',
)

libc_parts = [dependency('threads'), cc.find_library('m')]

shared_code_dep = declare_dependency(
  link_with: static_library(
    'latmet-shared-code',
    shared_sources,
    include_directories: private_includes,
    build_by_default: false,
  ),
  include_directories: [public_includes, private_includes],
  dependencies: libc_parts,
)

subdir('tool')
