subdir('cmake')
subdir('examples')

if tool_found
  install_data('completion/latmet', install_dir: get_option('datadir') / 'bash-completion/completions')
endif
