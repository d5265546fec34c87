#include "runtime/start.hpp"

#include "log/sink.hpp"
#include "os/health.hpp"
#include "report/abandoned.hpp"
#include "report/run.hpp"
#include "runtime/configure.hpp"
#include "runtime/exit.hpp"
#include "runtime/fork.hpp"
#include "runtime/threads.hpp"
#include "runtime/tick.hpp"
#include "settings/layers.hpp"
#include "store/first_call.hpp"
#include "store/inheritance.hpp"
#include "store/site_settings.hpp"
#include "store/thread.hpp"

#include <stdlib.h>

namespace latmet::runtime {
namespace {

constinit os::Lock once_lock;
// The one-time work calls malloc. If the host times malloc, that comes back into latmet.
constinit thread_local bool inside_once;

constinit os::Atomic<bool> handlers_installed;
constinit os::Atomic<bool> environment_read;

// Unlike pthread_once, it lets the working thread back in, to go on with what there is so far.
void once(os::Atomic<bool> &done, void (*work)()) {
    if (done.load_acquire() || inside_once) // pairs with the store below
        return;
    const os::Undisturbed undisturbed;
    os::remember_process();
    const os::LockGuard guard(once_lock);
    if (done.load_relaxed())
        return;
    os::claim_process();
    inside_once = true;
    work();
    inside_once = false;
    done.store_release(true);
}

void read_environment() {
    const char *rules = secure_getenv("LATMET");
    settings::Problem problem;
    const bool bad =
        rules != nullptr && settings::change(settings::Layer::environment, rules, problem) != 0;
    apply_settings();
    if (bad)
        log::post_trouble("bad setting in", "LATMET", problem.text());
    if (rules != nullptr)
        question_patterns(rules);
}

} // namespace

void install_handlers() {
    once(handlers_installed, [] {
        watch_forks();
        store::watch_thread_exits(report::abandon_calls_of);
        watch_exit();
    });
    store::drop_inheritance();
}

void start() {
    install_handlers();
    once(environment_read, read_environment);
    report::begin_run();
}

bool has_started() {
    return environment_read.load_acquire(); // pairs with once
}

} // namespace latmet::runtime

namespace latmet::store {

void on_first_timed_call() {
    static constinit os::Atomic<uint32_t> prepared_generation;
    // Acquire: pairs with the store below.
    if (runtime::inside_once || (prepared_generation.load_acquire() == os::fork_generation() &&
                                 runtime::is_still_held_back()))
        return;
    const os::Undisturbed undisturbed;
    runtime::start();
    settings::fix_clock();
    // A fork may have come in the middle of a change of settings.
    runtime::apply_settings();
    log::load_time_zone();
    runtime::prepare_first_call();
    prepared_generation.store_release(os::fork_generation());
    // Until timing has begun, every call comes here.
    const bool is_early = runtime::is_held_back();
    if (!is_early)
        timing_has_begun.store_release(true); // pairs with begin_timing
    watch_starts_until_timing_begins();
    if (!is_early)
        runtime::follow_settings(os::monotonic_ns() + log::sink_patience_ns);
    log::flush();
}

} // namespace latmet::store
