#include "settings/values.hpp"

#include "settings/glob.hpp"

namespace latmet::settings {
namespace {

bool matches(Text pattern, Text path, const OwnNames &names) {
    if (pattern.empty() || glob_matches(pattern, path))
        return true;
    for (size_t length = 1; length < path.size && length <= OwnNames::longest; length++) {
        if (names.has(length) && glob_matches(pattern, path.last(length)))
            return true;
    }
    return false;
}

// After "stuck=off; request:stuck=1s", the scopes inside `request` must not excuse it.
uint64_t stuck_ns_of(const Rule &rule) {
    const bool for_every_row = rule.pattern.empty() || rule.pattern == "*";
    return rule.number == never && !for_every_row ? meant_to_last : rule.number;
}

} // namespace

SiteValues site_values(const InForce &in_force, Text path, const OwnNames &names) {
    SiteValues values;
    in_force.for_each_rule([&](const Rule &rule) {
        if (!is_per_site(rule.key) || !matches(rule.pattern, path, names))
            return;
        if (rule.key == Key::enabled)
            values.enabled = rule.number != 0;
        else if (rule.key == Key::cause)
            values.cause = rule.number != 0;
        else if (rule.key == Key::labels)
            values.labels = rule.number != 0;
        else if (rule.key == Key::limit)
            values.limit_ns = rule.number;
        else if (rule.key == Key::interval)
            values.interval_ns = rule.number;
        else if (rule.key == Key::stuck)
            values.stuck_ns = stuck_ns_of(rule);
        else if (rule.key == Key::burst)
            values.burst = static_cast<uint32_t>(rule.number);
        else if (rule.key == Key::slowest)
            values.slowest = static_cast<uint32_t>(rule.number);
    });
    return values;
}

ProcessValues process_values(const InForce &in_force) {
    ProcessValues values;
    bool monitor_given = false;
    in_force.for_each_rule([&](const Rule &rule) {
        if (rule.key == Key::cause) {
            values.any_cause = values.any_cause || rule.number != 0;
        } else if (rule.key == Key::log) {
            values.log = static_cast<LogTarget>(rule.number);
        } else if (rule.key == Key::clock) {
            values.clock = static_cast<ClockChoice>(rule.number);
        } else if (rule.key == Key::monitor) {
            values.monitor = rule.number != 0;
            monitor_given = true;
        } else if (rule.key == Key::publish) {
            values.publish = rule.number != 0;
            values.publish_directory = rule.text;
        } else if (rule.key == Key::period) {
            values.period_ns = rule.number;
        } else if (rule.key == Key::monitor_delay) {
            values.monitor_delay_ns = rule.number;
        } else if (rule.key == Key::memory) {
            values.memory_bytes = rule.number;
        } else if (rule.key == Key::history) {
            values.history_bytes = rule.number;
        } else if (rule.key == Key::report) {
            values.report = rule.text;
        } else if (rule.key == Key::name) {
            values.name = rule.text;
        }
    });
    if (!monitor_given)
        values.monitor = values.publish;
    return values;
}

} // namespace latmet::settings
