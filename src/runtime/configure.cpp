#include "runtime/configure.hpp"

#include "log/sink.hpp"
#include "os/clock.hpp"
#include "os/memory.hpp"
#include "os/seccomp.hpp"
#include "report/run.hpp"
#include "runtime/start.hpp"
#include "runtime/threads.hpp"
#include "runtime/tick.hpp"
#include "settings/glob.hpp"
#include "settings/quantity.hpp"
#include "settings/values.hpp"
#include "store/site_settings.hpp"

namespace latmet::runtime {
namespace {

using settings::ClockChoice;

// With the settings held.
void apply_clock(ClockChoice choice) {
    static constinit ClockChoice applied = ClockChoice::monotonic;
    static constinit bool has_said_so;
    if (choice == applied)
        return;
    const bool usable = choice == ClockChoice::tsc && os::kernel_trusts_cycle_counter();
    os::use_cycle_counter(usable);
    applied = choice;
    if (choice == ClockChoice::tsc && !usable && !has_said_so) {
        has_said_so = true;
        log::post_trouble(
            "using the monotonic clock in place of", "clock=tsc",
            "the kernel does not keep time with a cycle counter that latmet can read");
    }
}

void apply_process_settings() {
    const settings::InForce in_force;
    const settings::ProcessValues values = settings::process_values(in_force);
    log::set_target(values.log);
    log::set_wording(values.lines, report::process_name(values));
    const bool logs = values.log != settings::LogTarget::none;
    os::set_listed_calls({.reading = logs || values.publish || values.clock == ClockChoice::tsc,
                          .lseek = logs,
                          .prctl = values.monitor,
                          .peers = values.highest_own_stack != settings::Stack::off});
    os::set_memory_cap(values.memory_bytes);
    apply_clock(values.clock);
}

} // namespace

void apply_settings() {
    apply_process_settings();
    store::apply_site_settings();
}

void question_patterns(Text rules) {
    settings::Parser parser(rules, settings::Keys::all);
    settings::Rule rule;
    settings::Problem text;
    for (settings::Parsed parsed{}; (parsed = parser.next(rule, text)) != settings::Parsed::end;
         text.clear()) {
        const Text doubt = settings::doubt_about(rule.pattern);
        if (parsed == settings::Parsed::rule && !rule.removes && !doubt.empty())
            return log::post_trouble("probably nothing matches the pattern",
                                     settings::put_excerpt(text, rule.pattern).text(), doubt);
    }
}

int configure(Text rules, format::Output &problem) {
    start();
    const int result = settings::change(settings::Layer::configure, rules, problem);
    apply_settings();
    if (result == 0)
        question_patterns(rules);
    const uint64_t deadline_ns = os::monotonic_ns() + log::sink_patience_ns;
    if (settings::process_values(settings::InForce()).monitor)
        log::load_time_zone(); // while the process may still have only one thread
    follow_settings(deadline_ns);
    withdraw_unless_wanted();
    log::flush();
    return result;
}

} // namespace latmet::runtime
