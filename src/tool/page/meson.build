page_template = custom_target(
  'page.html.inc',
  # Each script comes after those that it imports.
  input: [
    'web/page.html',
    'web/page.css',
    'web/choices.js',
    'web/dom.js',
    'web/units.js',
    'web/filter.js',
    'web/arrange.js',
    'web/table.js',
    'web/icicle.js',
    'web/lists.js',
    'web/services.js',
    'web/plot.js',
    'web/time_axis.js',
    'web/marks.js',
    'web/distribution.js',
    'web/history.js',
    'web/main.js',
  ],
  output: 'page.html.inc',
  command: [find_program('embed.sh'), '@INPUT@'],
  capture: true,
)

tool_sources += [files('choices.cpp', 'data.cpp', 'page.cpp', 'rows.cpp', 'timeline.cpp'), page_template]
