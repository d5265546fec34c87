private_includes = include_directories('.')

# What the tool shares with the library.
shared_sources = files(
  'stats/call_ranks.cpp',
  'stats/moments.cpp',
  'stats/totals.cpp',
  'stats/tree.cpp',
  'format/escape.cpp',
  'format/json.cpp',
  'format/prometheus.cpp',
  'format/report.cpp',
  'os/error_text.cpp',
  'os/files.cpp',
  'os/guards.cpp',
  'os/lock.cpp',
  'os/mapped_lock.cpp',
  'os/proc.cpp',
  'os/process.cpp',
  'os/user.cpp',
  'settings/glob.cpp',
  'settings/parser.cpp',
  'settings/quantity.cpp',
  'settings/rule.cpp',
  'settings/words.cpp',
  'service/clock.cpp',
  'service/format.cpp',
  'service/liveness.cpp',
  'service/losses.cpp',
  'service/run_files.cpp',
  'service/service_files.cpp',
  'service/sums.cpp',
  'service/value_reader.cpp',
  'service/value_writer.cpp',
)

inner_sources = files(
  'os/file_locks.cpp',
  'os/cycle_counter.cpp',
  'os/identity.cpp',
  'os/memory.cpp',
  'os/own_code.cpp',
  'os/pending_file.cpp',
  'os/pthread_locks.cpp',
  'os/sampling.cpp',
  'os/seccomp.cpp',
  'os/shared_memory.cpp',
  'os/signal_stacks.cpp',
  'os/stack_copy.cpp',
  'os/sockets.cpp',
  'os/system_calls.cpp',
  'os/thread_facts.cpp',
  'os/threads.cpp',
  'os/time_zone.cpp',
  'os/wait.cpp',
  'stacks/function_name.cpp',
  'stacks/libdw.cpp',
  'stacks/machine_code.cpp',
  'stacks/missing_register.cpp',
  'stacks/modules.cpp',
  'stacks/names.cpp',
  'stacks/round.cpp',
  'stacks/stack.cpp',
  'stacks/state.cpp',
  'stacks/symbols.cpp',
  'stacks/unwind.cpp',
  'stacks/unwinder.cpp',
  'stacks/walk.cpp',
  'settings/layers.cpp',
  'settings/values.cpp',
  'log/excerpt.cpp',
  'log/line.cpp',
  'log/queue.cpp',
  'log/rate_limit.cpp',
  'log/sink.cpp',
  'log/wording.cpp',
  'store/blockers.cpp',
  'store/bounds.cpp',
  'store/call_sites.cpp',
  'store/counter.cpp',
  'store/holding.cpp',
  'store/holds.cpp',
  'store/inheritance.cpp',
  'store/interest.cpp',
  'store/observations.cpp',
  'store/open_calls.cpp',
  'store/pauses.cpp',
  'store/row.cpp',
  'store/rows.cpp',
  'store/site_settings.cpp',
  'store/slow_calls.cpp',
  'store/slowest.cpp',
  'store/stack_counts.cpp',
  'store/stages.cpp',
  'store/stuck_age.cpp',
  'store/thread.cpp',
  'store/tree.cpp',
  'store/watches.cpp',
  'report/abandoned.cpp',
  'report/due_lines.cpp',
  'report/explain.cpp',
  'report/export.cpp',
  'report/loops.cpp',
  'report/run.cpp',
  'report/snapshot.cpp',
  'timers/jumps.cpp',
  'timers/named_lock.cpp',
  'timers/slow_call.cpp',
  'timers/steps.cpp',
  'monitor/deadlocks.cpp',
  'monitor/holders.cpp',
  'monitor/loops.cpp',
  'monitor/observer.cpp',
  'monitor/other_processes.cpp',
  'monitor/peers.cpp',
  'monitor/stacks.cpp',
  'monitor/stuck.cpp',
  'monitor/tick.cpp',
  'service/compactor.cpp',
  'service/compactor_lock.cpp',
  'service/dead_runs.cpp',
  'service/destination.cpp',
  'service/family.cpp',
  'service/history.cpp',
  'service/incidents.cpp',
  'service/live_settings.cpp',
  'service/member.cpp',
  'service/publication.cpp',
  'service/publisher.cpp',
  'service/run_lock.cpp',
  'service/silence.cpp',
  'service/succession.cpp',
  'service/users.cpp',
  'service/worst_calls.cpp',
  'runtime/configure.cpp',
  'runtime/exit.cpp',
  'runtime/exit_report.cpp',
  'runtime/fork.cpp',
  'runtime/stack_setting.cpp',
  'runtime/start.cpp',
  'runtime/threads.cpp',
  'runtime/tick.cpp',
)

# These run at every timed call of some kind, or for every bucket of a snapshot. The library
# compiles the two lists above for size, and these for speed.
shared_hot_sources = files(
  'stats/histogram.cpp',
  'format/numbers.cpp',
  'format/output.cpp',
  'format/utf8.cpp',
)
inner_hot_sources = files(
  'os/clock.cpp',
  'os/usage.cpp',
  'store/calls.cpp',
  'store/cell.cpp',
  'store/label.cpp',
  'store/site.cpp',
  'store/span_slots.cpp',
  'store/timer_marks.cpp',
  'store/trace.cpp',
  'report/cause.cpp',
  'report/histograms.cpp',
  'timers/call.cpp',
  'timers/latency.cpp',
  'timers/scope.cpp',
  'timers/span.cpp',
  'timers/stages.cpp',
  'timers/timer.cpp',
  'timers/watch.cpp',
)

api_sources = files(
  'api/control.cpp',
  'api/error.cpp',
  'api/locks.cpp',
  'api/reading.cpp',
  'api/released.cpp',
)

# The entry points of timed calls, which have every fast path inlined.
fast_sources = files('api/classic.cpp', 'api/holds.cpp', 'api/marks.cpp', 'api/timing.cpp')

libc_parts = [dependency('threads'), cc.find_library('m')]

# armel and mipsel have no instructions for atomic operations on 64 bits.
needs_libatomic = not cc.links('long long n; int main(void) { return (int)__atomic_add_fetch(&n, 1, 5); }')
if needs_libatomic
  libc_parts += cc.find_library('atomic')
endif

# The library is C++ that needs nothing of the C++ runtime.
library_arguments = ['-fno-exceptions', '-fno-rtti', '-fno-threadsafe-statics', '-fno-plt']
# The linker drops the functions that only the tool calls.
library_arguments += '-ffunction-sections'
# A square root becomes one instruction, so that the linker can drop libm.
library_arguments += '-fno-math-errno'
library_options = {
  'include_directories': [public_includes, private_includes],
  'gnu_symbol_visibility': 'inlineshidden',
  'dependencies': libc_parts,
  'link_language': 'c',
}

# A distribution's build is `plain`, with its own -O2. A build for debugging keeps its level.
for_size = get_option('optimization') in ['2', '3', 'plain'] ? cpp.first_supported_argument('-Oz', '-Os') : []
# -O3 would only make the hot code larger.
for_speed = get_option('optimization') == '3' ? ['-O2'] : []

hot_code = static_library(
  'latmet-hot-code',
  shared_hot_sources + inner_hot_sources,
  cpp_args: library_arguments + for_speed,
  kwargs: library_options,
)
cold_code = static_library(
  'latmet-cold-code',
  shared_sources + inner_sources,
  cpp_args: library_arguments + for_size,
  kwargs: library_options,
)
# The linker keeps the first copy of an inline function, so the hot code comes first.
common_objects = [
  hot_code.extract_all_objects(recursive: false),
  cold_code.extract_all_objects(recursive: false),
]

# The tool reads far more than a daemon writes, so its own copy is compiled for speed.
shared_code = static_library(
  'latmet-shared-code',
  shared_sources + shared_hot_sources,
  cpp_args: library_arguments,
  build_by_default: false,
  kwargs: library_options,
)
shared_code_dep = declare_dependency(
  link_with: shared_code,
  include_directories: [public_includes, private_includes],
  dependencies: libc_parts,
)

# An entry point finds jumps by its caller's stack pointer, so it must never be inlined there.
api_arguments = library_arguments + '-fno-lto'

# A TLS descriptor is quicker than __tls_get_addr, and unlike initial-exec cannot make dlopen fail.
# But glibc before 2.40 may spoil vector registers in it, so that code must use none.
fast_arguments = api_arguments + for_speed
tls_descriptors = ['-mtls-dialect=gnu2', '-mgeneral-regs-only']
if host_machine.cpu_family() == 'x86_64' and cpp.has_multi_arguments(tls_descriptors)
  fast_arguments += tls_descriptors
endif
fast_objects = {}
foreach kind, arguments : {'shared': [], 'static': ['-DLATMET_BUILDING_STATIC_']}
  fast_code = static_library(
    'latmet-fast-' + kind,
    fast_sources,
    cpp_args: fast_arguments + arguments,
    kwargs: library_options,
  )
  fast_objects += {kind: fast_code.extract_all_objects(recursive: false)}
endforeach

# Threads and exit handlers point into latmet's code, so it must never be unmapped.
keep_loaded = '-Wl,-z,nodelete'
version_script = 'api/latmet.map'

latmet_shared = shared_library(
  'latmet',
  api_sources,
  objects: common_objects + fast_objects['shared'],
  cpp_args: api_arguments + for_size,
  # Binding at load keeps the dynamic linker out of timed calls and fork children.
  link_args: [
    keep_loaded,
    '-Wl,-z,now',
    '-Wl,--gc-sections',
    '-Wl,--version-script=' + meson.current_source_dir() / version_script,
  ],
  link_depends: version_script,
  version: meson.project_version(),
  soversion: 0,
  install: true,
  kwargs: library_options,
)

# Its entry points are hidden, so that static copies in one process stay apart.
latmet_static = static_library(
  'latmet',
  api_sources,
  objects: common_objects + fast_objects['static'],
  cpp_args: api_arguments + for_size + '-DLATMET_BUILDING_STATIC_',
  install: true,
  kwargs: library_options,
)

latmet_dep = declare_dependency(link_with: latmet_shared, include_directories: public_includes)
latmet_static_dep = declare_dependency(
  link_with: latmet_static,
  link_args: keep_loaded,
  include_directories: public_includes,
  dependencies: libc_parts,
)
meson.override_dependency(
  'latmet',
  get_option('default_library') == 'static' ? latmet_static_dep : latmet_dep,
)

import('pkgconfig').generate(
  latmet_shared,
  description: 'Latency of calls in a daemon: slow-call warnings, percentiles and stuck calls',
  libraries_private: [keep_loaded, '-pthread', '-lm'] + (needs_libatomic ? ['-latomic'] : []),
)

subdir('tool')
