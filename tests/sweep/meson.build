# The shim stands in for parts of a 64-bit glibc, where a sanitizer's own would.
if not (
  tool_found
  and get_option('b_sanitize') == 'none'
  and cc.sizeof('long') == 8
  and cc.has_function('strerrorname_np')
)
  subdir_done()
endif

sweep_shim = shared_library(
  'sweep-shim',
  'shim/calls.c',
  'shim/clocks.c',
  'shim/orders.c',
  'shim/threads.c',
  # It defines the functions of both sizes of file offset by their own names.
  c_args: ['-D_GNU_SOURCE', '-U_FILE_OFFSET_BITS', '-U_FORTIFY_SOURCE', '-ftls-model=initial-exec'],
  # Binding a function at its first call would take kilobytes of a small stack.
  link_args: '-Wl,-z,now',
  gnu_symbol_visibility: 'hidden',
  dependencies: [dependency('threads'), cc.find_library('dl', required: false)],
)

sweep_host = executable(
  'sweep-host',
  'host.c',
  c_args: '-D_GNU_SOURCE',
  link_with: sweep_shim,
  dependencies: [latmet_dep, dependency('threads')],
)

sweep = executable(
  'sweep',
  'circumstances.cpp',
  'faults.cpp',
  'judge.cpp',
  'machine.cpp',
  'main.cpp',
  'sandbox.cpp',
  'stage.cpp',
  'trial.cpp',
  cpp_args: test_arguments + [
    '-DSWEEP_LIBRARY="@0@"'.format(latmet_shared.full_path()),
    '-DSWEEP_COMMAND="@0@"'.format(latmet_tool.full_path()),
  ],
)
test(
  'sweep',
  sweep,
  args: ['--sample', '600'],
  depends: [latmet_shared, latmet_tool, sweep_host],
  suite: 'sweep',
  kwargs: check_test,
)
