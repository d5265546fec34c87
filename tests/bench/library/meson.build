bench_arguments = ['-DEXAMPLES="@0@"'.format(meson.project_build_root() / 'contrib/examples')]
bench_arguments += '-DLATMET_TOOL="@0@"'.format(meson.project_build_root() / 'src/tool/latmet')
bench_parts = [latmet_dep, dependency('threads')]
foreach package, macro : {'prometheus-cpp-core': 'PROMETHEUS_CPP', 'hdr_histogram': 'HDR_HISTOGRAM'}
  other = dependency(package, required: false, method: 'pkg-config', include_type: 'system')
  if other.found()
    bench_parts += other
    bench_arguments += '-DHAVE_' + macro
  endif
endforeach

executable(
  'bench-library',
  'calls.cpp',
  'daemon.cpp',
  'instructions.cpp',
  'main.cpp',
  'many_sites.cpp',
  'measure.cpp',
  'others.cpp',
  'services.cpp',
  'stacks.cpp',
  'state.cpp',
  'watched.cpp',
  'why.cpp',
  '../../../contrib/examples/unix_socket.c',
  include_directories: include_directories('../..', '../../../contrib/examples'),
  cpp_args: bench_arguments,
  dependencies: bench_parts,
  build_by_default: false,
)
