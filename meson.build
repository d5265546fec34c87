project(
  'latmet',
  'c',
  'cpp',
  version: '0.3.0',
  license: 'MIT',
  meson_version: '>= 0.61',
  default_options: ['buildtype=debugoptimized', 'warning_level=2', 'c_std=gnu11', 'cpp_std=gnu++20'],
)

cc = meson.get_compiler('c')
cpp = meson.get_compiler('cpp')
add_project_arguments('-Wshadow', '-Wconversion', language: ['c', 'cpp'])

# A parent project gets the library alone, unless it asks for more.
features = {}
foreach name : ['tests', 'tool', 'man']
  features += {name: get_option(name).disable_auto_if(meson.is_subproject())}
endforeach

subdir('include')
subdir('src')
subdir('man')
subdir('contrib')
subdir('tests')
