# The way from the library's directory to the headers. It is relative, so that a prefix can move.
libdir = get_option('libdir')
includedir = get_option('includedir')
if libdir.startswith('/') or includedir.startswith('/')
  headers = get_option('prefix') / includedir
else
  headers = includedir
  foreach level : libdir.split('/')
    headers = '..' / headers
  endforeach
endif

foreach name : ['latmet-config.cmake', 'latmet-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    format: 'cmake@',
    configuration: {
      'VERSION': meson.project_version(),
      'HEADERS': headers,
      'POINTER_SIZE': cc.sizeof('void *'),
      'KEEP_LOADED': keep_loaded,
      'LIBRARIES': needs_libatomic ? 'm;atomic' : 'm',
    },
    install_dir: libdir / 'cmake' / 'latmet',
  )
endforeach
