public_includes = include_directories('.')

install_headers(
  'latmet/disabled.h',
  'latmet/latmet.h',
  'latmet/latmet.hpp',
  'latmet/locks.h',
  'latmet/locks.hpp',
  'latmet/timers.h',
  'latmet/timers_disabled.h',
  subdir: 'latmet',
)
