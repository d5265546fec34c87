# A sanitizer would add frames to the shapes, and change their layout.
plain_build = ['b_sanitize=none', 'b_lto=false']
shapes = []
foreach build, arguments : {
  'optimised': ['-O2', '-fomit-frame-pointer'],
  'frame-pointers': ['-O2', '-fno-omit-frame-pointer'],
  'unoptimised': ['-O0', '-U_FORTIFY_SOURCE'],
  'renamed': ['-O2', '-fomit-frame-pointer', '-DINNER=other'],
}
  shapes += shared_module(
    'shapes-' + build,
    'shapes.c',
    c_args: arguments,
    link_args: '-Wl,--build-id',
    override_options: plain_build,
  )
endforeach

test(
  'stacks',
  executable(
    'test-stacks',
    'rounds.cpp',
    'subjects.cpp',
    cpp_pch: '../support/pch.hpp',
    dependencies: [host_dep, cc.find_library('dl')],
  ),
  depends: shapes,
  suite: 'host',
  kwargs: check_test,
)
