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

template <class Number>
void assign(Number &member, const Rule &rule) {
    member = static_cast<Number>(rule.number);
}

void assign(Text &member, const Rule &rule) {
    member = rule.text;
}

#define LATMET_ASSIGN(name, kind, Type, member, initial)                                           \
    if (rule.key == Key::name)                                                                     \
        assign(values.member, rule);

void apply_rule(const Rule &rule, SiteValues &values) {
    LATMET_SITE_SETTINGS(LATMET_ASSIGN)
    // After "stuck=off; request:stuck=1s", time in the scopes inside `request` must still count.
    if (rule.key == Key::stuck && rule.number == never && !rule.is_for_every_row())
        values.stuck_ns = meant_to_last;
}

void apply_rule(const Rule &rule, ProcessValues &values) {
    LATMET_PROCESS_SETTINGS(LATMET_ASSIGN)
    if (rule.key == Key::publish)
        values.publish_directory = rule.text;
    if (rule.key == Key::cause && rule.number != 0)
        values.any_cause = true;
    if (rule.key == Key::idle && rule.number != 0)
        values.any_idle = true;
}

#undef LATMET_ASSIGN

// Whether a later rule, in the layers up to `strongest`, wins on every row that `rule` matches.
bool is_replaced(const Rule &rule, const InForce &in_force, Layer strongest) {
    bool is_later = false;
    bool replaced = false;
    in_force.for_each_rule_up_to(strongest, [&](const Rule &other) {
        if (is_later && other.key == rule.key)
            replaced = replaced || other.is_for_every_row() || other.pattern == rule.pattern;
        is_later = is_later || &other == &rule;
    });
    return replaced;
}

// Stacks change the process, so an operator's stack=off must undo the stack=all in a host's code.
Stack highest_stack_up_to(Layer strongest, const InForce &in_force) {
    uint64_t highest = 0;
    in_force.for_each_rule_up_to(strongest, [&](const Rule &rule) {
        const bool is_higher = rule.key == Key::stack && rule.number > highest;
        if (is_higher && !is_replaced(rule, in_force, strongest))
            highest = rule.number;
    });
    return static_cast<Stack>(highest);
}

} // namespace

SiteValues site_values(const InForce &in_force, Text path, const OwnNames &names) {
    SiteValues values;
    in_force.for_each_rule([&](const Rule &rule) {
        if (is_per_site(rule.key) && matches(rule.pattern, path, names))
            apply_rule(rule, values);
    });
    if (values.idle) {
        values.limit_ns = never;
        values.stuck_ns = meant_to_last;
    }
    return values;
}

ProcessValues process_values(const InForce &in_force) {
    ProcessValues values;
    bool monitor_given = false;
    in_force.for_each_rule([&](const Rule &rule) {
        apply_rule(rule, values);
        monitor_given = monitor_given || rule.key == Key::monitor;
    });
    values.highest_stack = highest_stack_up_to(Layer::live, in_force);
    values.highest_own_stack = highest_stack_up_to(Layer::environment, in_force);
    // A rule from `latmet set` need not start the monitor: it reaches only a process that
    // publishes.
    if (!monitor_given)
        values.monitor = values.publish || values.highest_own_stack != Stack::off;
    return values;
}

} // namespace latmet::settings
