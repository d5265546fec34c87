# Tests compile several times faster unoptimised. With LTO they keep the optimiser, to see what it
# makes of the macros.
test_arguments = get_option('b_lto') ? [] : ['-O0']

# Every suite is a Check program with this runner, run as:
#   test(name, program, kwargs: check_test)
runner_dep = declare_dependency(
  link_with: static_library(
    'test-runner',
    'files.cpp',
    'pattern.cpp',
    'process.cpp',
    'runner.cpp',
    include_directories: include_directories('..'),
    cpp_args: test_arguments,
    dependencies: check_dep,
  ),
  include_directories: include_directories('..'),
  compile_args: test_arguments + [
    '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root()),
    '-DBUILD_ROOT="@0@"'.format(meson.project_build_root()),
  ],
  dependencies: [check_dep, dependency('threads')],
)

# For a program that runs the command, and has no runner to tell it where that is.
if tool_found
  runs_tool = {
    'cpp_args': '-DLATMET_TOOL="@0@"'.format(latmet_tool.full_path()),
    'link_depends': latmet_tool,
  }
endif

# A suite with several files is compiled as one, which is made by:
#   custom_target(input: files, output: 'joined.cpp', kwargs: joined)
joined = {'command': [find_program('join.sh'), '@INPUT@'], 'capture': true}

check_test = {'protocol': 'tap', 'timeout': 600}

# The runner, the static library with its internals, and support/library.hpp.
library_test_dep = declare_dependency(
  link_with: static_library(
    'test-library',
    'library.cpp',
    include_directories: private_includes,
    dependencies: [runner_dep, latmet_static_dep],
  ),
  include_directories: private_includes,
  dependencies: [runner_dep, latmet_static_dep],
)
