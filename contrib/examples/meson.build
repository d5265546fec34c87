if features['tests'].disabled()
  subdir_done()
endif

example_parts = [latmet_dep, dependency('threads')]

executable('timers', 'timers.c', dependencies: example_parts, link_language: 'c')
executable('stall', 'stall.c', c_args: '-DLATMET_WATCH_TIMERS', dependencies: example_parts, link_language: 'c')
exampled = executable('exampled', 'exampled.c', 'trouble.c', 'unix_socket.c', dependencies: example_parts, link_language: 'c')
drive = executable('drive', 'drive.c', 'unix_socket.c', dependencies: dependency('threads'))
epoll_server = executable('epoll-server', 'epoll_server.c', 'unix_socket.c', dependencies: example_parts, link_language: 'c')
logger = executable('logger', 'logger.c', dependencies: example_parts, link_language: 'c')
batch = executable('batch', 'batch.cpp', dependencies: example_parts)

# The same daemon with latmet compiled out, so it links without the library.
exampled_without_latmet = executable(
  'exampled-without-latmet',
  'exampled.c',
  'trouble.c',
  'unix_socket.c',
  c_args: '-DLATMET_DISABLE',
  include_directories: public_includes,
  dependencies: dependency('threads'),
)
