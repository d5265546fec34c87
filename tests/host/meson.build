loaded_by_tests = []
foreach kind, dep : {'shared': latmet_dep, 'static': latmet_static_dep}
  loaded_by_tests += executable('whole-life-' + kind, 'whole_life.cpp', dependencies: dep)
endforeach
foreach kind, dep : {'shared': latmet_dep, 'static-a': latmet_static_dep, 'static-b': latmet_static_dep}
  loaded_by_tests += shared_module('plug-in-' + kind, 'plug_in.c', dependencies: dep, link_language: 'c')
  loaded_by_tests += shared_module('plug-in-inline-' + kind, 'inline_plug_in.cpp', dependencies: dep)
endforeach
loaded_by_tests += executable(
  'timed-malloc',
  'timed_malloc.c',
  dependencies: [latmet_dep, dependency('threads')],
  link_language: 'c',
)

host_dep = declare_dependency(
  link_with: static_library('test-host', 'host.cpp', dependencies: library_test_dep),
  dependencies: library_test_dep,
)

host_tests = custom_target(
  input: [
    'bounds.cpp',
    'changes.cpp',
    'daemon.cpp',
    'exit.cpp',
    'fork.cpp',
    'jumps.cpp',
    'plug_ins.cpp',
    'runaways.cpp',
    'small_stacks.cpp',
    'span_copies.cpp',
    'system_calls.cpp',
    'threads.cpp',
  ],
  output: 'joined.cpp',
  kwargs: joined,
)

test(
  'host',
  executable('test-host', host_tests, dependencies: [host_dep, cc.find_library('dl')]),
  depends: loaded_by_tests,
  suite: 'host',
  priority: 1,
  kwargs: check_test,
)

# Each has a WRAP in failures.cpp.
wrapped = []
foreach name : [
  'mmap64',
  'munmap',
  'madvise',
  'getrusage',
  'getcwd',
  'uname',
  'atexit',
  'pthread_atfork',
  'pthread_create',
  'pthread_key_create',
  'pthread_setspecific',
  'syscall',
]
  wrapped += '-Wl,--wrap=' + name
endforeach

test(
  'failures',
  executable('test-failures', 'failures.cpp', link_args: wrapped, dependencies: host_dep),
  suite: 'host',
  kwargs: check_test,
)
