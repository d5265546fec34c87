# The oldest that have been tried: see `contrib/dev libraries`.
tool_libraries = {
  'CLI11': '>= 2.1.2',
  'fmt': '>= 8.0.0',
  'libmicrohttpd': '>= 0.9.75',
  'ncursesw': '>= 6.1',
  'simdjson': '>= 2.2.2',
  'zlib': '>= 1.2.8',
}
tool_deps = [shared_code_dep, dependency('threads')]
foreach name, version : tool_libraries
  tool_deps += dependency(name, version: version, required: features['tool'], include_type: 'system')
endforeach

# It is headers alone, with no file for pkg-config.
tool_found = cpp.has_header('protozero/pbf_builder.hpp', required: features['tool'])
if tool_found
  protozero_version = cpp.get_define('PROTOZERO_VERSION_STRING', prefix: '#include <protozero/version.hpp>')
  tool_found = features['tool'].require(
    protozero_version.strip('"').version_compare('>= 1.7.1'),
    error_message: 'it needs protozero 1.7.1 or later',
  ).allowed()
endif
foreach dep : tool_deps
  tool_found = tool_found and dep.found()
endforeach
if not tool_found
  subdir_done()
endif

# Reading, adding up and scraping, where the command spends its time.
hot_sources = files(
  'base/error.cpp',
  'base/output.cpp',
  'base/packer.cpp',
  'base/terminal.cpp',
  'base/text.cpp',
  'model/arithmetic.cpp',
  'model/by_name.cpp',
  'model/rules.cpp',
  'model/snapshot.cpp',
  '../service/reader.cpp',
  'input/first_release.cpp',
  'input/history.cpp',
  'input/incident_files.cpp',
  'input/load.cpp',
  'input/parser.cpp',
  'input/reader.cpp',
  'input/runs.cpp',
  'input/search.cpp',
  'input/services.cpp',
  'input/target.cpp',
  'input/target_kind.cpp',
  'input/times.cpp',
  'input/titles.cpp',
  'input/totals.cpp',
  'input/unpacker.cpp',
  'input/unpublished.cpp',
  'serve/protobuf.cpp',
  'serve/scrape.cpp',
)

tool_sources = files(
  'table/arrange.cpp',
  'table/build.cpp',
  'table/caveats.cpp',
  'table/compare.cpp',
  'table/formula.cpp',
  'table/formula_lexer.cpp',
  'table/formula_operations.cpp',
  'table/formula_tree.cpp',
  'table/noise.cpp',
  'table/query.cpp',
  'table/table.cpp',
  'table/write_data.cpp',
  'table/write_text.cpp',
  'view/alarms.cpp',
  'view/choices.cpp',
  'view/episodes.cpp',
  'view/findings.cpp',
  'view/follower.cpp',
  'view/incidents.cpp',
  'view/open_calls.cpp',
  'view/overview.cpp',
  'view/past.cpp',
  'view/report_text.cpp',
  'view/slow_calls.cpp',
  'view/stacks.cpp',
  'view/states.cpp',
  'view/survey.cpp',
  'view/trend.cpp',
  'view/wording.cpp',
  'commands/check.cpp',
  'commands/command_line.cpp',
  'commands/commands.cpp',
  'commands/diff.cpp',
  'commands/export.cpp',
  'commands/help.cpp',
  'commands/list.cpp',
  'commands/merge.cpp',
  'commands/options.cpp',
  'commands/record.cpp',
  'commands/report.cpp',
  'commands/set.cpp',
  'commands/verdict.cpp',
  'live/live_rules.cpp',
  'live/recording_file.cpp',
  'live/trusted_path.cpp',
  'serve/address.cpp',
  'serve/http.cpp',
  'serve/serve.cpp',
  'top/canvas.cpp',
  'top/cursor.cpp',
  'top/detail.cpp',
  'top/keys.cpp',
  'top/playhead.cpp',
  'top/replay.cpp',
  'top/services.cpp',
  'top/terminal.cpp',
  'top/timers.cpp',
  'top/top.cpp',
  'top/view.cpp',
)
subdir('page')

# Full debugging information takes nearly a third of the time to compile the command. An optimised
# build keeps line numbers and backtraces, and `--buildtype debug` has the variables too.
is_optimised = get_option('optimization') in ['2', '3']
tool_arguments = is_optimised and get_option('debug') ? ['-g1'] : []

hot_code = static_library(
  'latmet-tool-hot',
  hot_sources,
  cpp_args: tool_arguments,
  cpp_pch: 'model/pch.hpp',
  dependencies: tool_deps,
)

# All but main, so that tests and fuzzers can call it.
tool_dep = declare_dependency(
  link_with: static_library(
    'latmet-tool',
    tool_sources,
    objects: hot_code.extract_all_objects(recursive: false),
    cpp_args: tool_arguments + '-DLATMET_TOOL_VERSION="@0@"'.format(meson.project_version()),
    cpp_pch: 'model/pch.hpp',
    # A higher level makes this code much slower to compile, and hardly quicker to run.
    override_options: is_optimised ? ['optimization=1'] : [],
    dependencies: tool_deps,
  ),
  dependencies: tool_deps,
)

latmet_tool = executable('latmet', 'main.cpp', dependencies: tool_dep, install: true)
