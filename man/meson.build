if features['man'].disabled()
  subdir_done()
endif

if tool_found
  install_man('latmet.1')
endif
