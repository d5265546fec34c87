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

stalling = []
foreach name, arguments : {'stalling': [], 'stalling-renamed': ['-Dlook_up=renamed']}
  stalling += executable(
    name,
    'stalling.c',
    c_args: arguments + '-fno-optimize-sibling-calls',
    dependencies: [latmet_dep, dependency('threads'), cc.find_library('dl')],
    link_language: 'c',
  )
endforeach
if get_option('b_sanitize') == 'none'
  stalling += executable(
    'stalling-static',
    'stalling.c',
    c_args: '-DSTATIC',
    link_args: '-static',
    dependencies: latmet_static_dep,
    link_language: 'c',
  )
endif

test(
  'stacks',
  executable(
    'test-stacks',
    'filters.cpp',
    'programs.cpp',
    'rounds.cpp',
    'signals.cpp',
    'subjects.cpp',
    dependencies: [host_dep, cc.find_library('dl')],
  ),
  depends: shapes + stalling + (tool_found ? [latmet_tool] : []),
  suite: 'stacks',
  kwargs: check_test,
)
