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

forking_master = executable(
  'bench-forking-master',
  'forking_master.c',
  dependencies: latmet_dep,
  build_by_default: false,
)
bench_arguments += '-DFORKING_MASTER="@0@"'.format(forking_master.full_path())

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
  'short_workers.cpp',
  'stacks.cpp',
  'state.cpp',
  'watched.cpp',
  'why.cpp',
  '../../../contrib/examples/unix_socket.c',
  include_directories: include_directories('../..', '../../../contrib/examples'),
  cpp_args: bench_arguments,
  dependencies: bench_parts,
  link_depends: forking_master,
  build_by_default: false,
)
