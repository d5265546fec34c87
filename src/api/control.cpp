// The entry points for settings, the logger, the clock, ticking and flushing.
#include "api/error.hpp"
#include "latmet/latmet.h"
#include "log/sink.hpp"
#include "os/clock.hpp"
#include "os/files.hpp"
#include "report/run.hpp"
#include "runtime/configure.hpp"
#include "runtime/exit.hpp"
#include "runtime/start.hpp"
#include "runtime/tick.hpp"
#include "settings/parser.hpp"

using namespace latmet;

int latmet_configure(const char *settings) {
    if (settings == nullptr)
        return api::fail(-EINVAL, "the settings are null");
    const os::Undisturbed undisturbed;
    latmet::settings::Problem problem;
    const int result = runtime::configure(settings, problem);
    return result == 0 ? 0 : api::fail(result, problem.text());
}

int latmet_set_logger(void (*fn)(int priority, const char *line, void *arg), void *arg) {
    const os::Undisturbed undisturbed;
    runtime::install_handlers();
    if (const int result = log::set_logger(fn, arg))
        return api::fail(result, "the logger is unchanged", "the old one has not returned in 1 s");
    if (fn != nullptr)
        runtime::finish_logging_early();
    return 0;
}

void latmet_set_clock(uint64_t (*now_ns)(void *arg), void *arg) {
    runtime::install_handlers();
    os::replace_clock(now_ns, arg);
    report::restart_run_times();
}

void latmet_tick(void) {
    runtime::start();
    runtime::tick();
}

int latmet_flush(void) {
    const os::Undisturbed undisturbed;
    runtime::start();
    // A child whose fork handlers have not run would publish its parent's figures, in its parent's
    // files.
    if (os::forked_unannounced())
        return api::fail(-EPERM, "cannot publish",
                         "the fork handlers have not run in this process");
    const int result = runtime::flush();
    log::flush();
    return result == 0 ? 0 : api::fail(result, "cannot publish", os::describe_error(result));
}

const char *latmet_version(void) {
    return LATMET_VERSION_STRING;
}
