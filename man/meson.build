if features['man'].disabled()
  subdir_done()
endif

if tool_found
  install_man('latmet.1')
endif

pages = [
  'DECL_LATENCY_TIMER.3',
  'DEF_TIMERS.3',
  'LATMET_BEGIN.3',
  'LATMET_DISABLE.3',
  'LATMET_LOCK.3',
  'LATMET_RECORD.3',
  'LATMET_SCOPE.3',
  'LATMET_SITE.3',
  'latmet-prometheus.5',
  'latmet-settings.5',
  'latmet-snapshot.5',
  'latmet-upgrading.7',
  'latmet-why.7',
  'latmet.7',
  'latmet_configure.3',
  'latmet_cpp.3',
  'latmet_flush.3',
  'latmet_get_stats.3',
  'latmet_hold_begin.3',
  'latmet_set_clock.3',
  'latmet_set_logger.3',
  'latmet_tick.3',
  'latmet_version.3',
  'latmet_write.3',
  'slurm_diff_tv_str.3',
]
install_man(pages)

# Each further name in a page's NAME section is a link to that page.
foreach page : pages
  section = page.split('.')[1]
  names = import('fs').read(page).split('.SH NAME\n')[1].split('\n\\- ')[0]
  foreach name : names.replace('\\', '').split(',')
    alias = name.strip() + '.' + section
    if alias != page
      install_symlink(alias, pointing_to: page, install_dir: get_option('mandir') / 'man' + section)
    endif
  endforeach
endforeach
