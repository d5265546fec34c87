# A user's project, with an older C++ than latmet's own. It is no part of latmet's build.
project('consumer', 'c', 'cpp', default_options: ['cpp_std=c++11'])

linkage = get_option('default_library')
latmet = dependency('latmet', version: '>= 0.1', static: linkage == 'static')

executable('c-' + linkage, 'main.c', dependencies: latmet, link_language: 'c')
executable('cpp-' + linkage, 'main.cpp', dependencies: latmet)
shared_module('plugin', 'main.c', dependencies: latmet, link_language: 'c')
