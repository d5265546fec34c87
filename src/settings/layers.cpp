#include "settings/layers.hpp"

#include "format/numbers.hpp"
#include "os/files.hpp"
#include "os/health.hpp"
#include "os/memory.hpp"

#include <unistd.h>

namespace latmet::settings {
namespace {

using format::Output;

// A list never changes once it is in force, so a fork child finds a whole list whenever it forks.
struct RuleList {
    Slice<Rule> rules;
    os::Chunk *memory = nullptr; // holds the rules, their text and this struct
};

constinit os::Lock lock;
constinit os::Atomic<RuleList *> layers[3];
constinit os::Atomic<uint64_t> changes;
constinit os::Atomic<bool> clock_fixed;

os::Atomic<RuleList *> &list_of(Layer layer) {
    return layers[static_cast<int>(layer)];
}

Slice<const Rule> rules_of(Layer layer) {
    const RuleList *list = list_of(layer).load_relaxed();
    return list != nullptr ? list->rules : Slice<Rule>();
}

// Replaces any rule with the same key and pattern. Returns false if the layer is full.
bool add_rule(Slice<Rule> &rules, const Rule &added) {
    size_t kept = 0;
    for (const Rule &rule : rules) {
        if (rule.key != added.key || rule.pattern != added.pattern)
            rules[kept++] = rule;
    }
    if (kept == max_rules_in_layer && !added.removes)
        return false;
    rules.size = kept;
    if (!added.removes)
        rules[rules.size++] = added;
    return true;
}

// What `clock` would be, if `layer` held `proposed`.
uint64_t clock_with(Layer layer, Slice<const Rule> proposed) {
    auto clock = static_cast<uint64_t>(ClockChoice::monotonic);
    for (const Layer each : all_layers) {
        for (const Rule &rule : each == layer ? proposed : rules_of(each))
            clock = rule.key == Key::clock ? rule.number : clock;
    }
    return clock;
}

// Returns the number of bad rules, and describes the first in `problem`.
size_t parse_into(Slice<Rule> &rules, Layer layer, Text text, Output &problem) {
    Parser parser(text, layer == Layer::live ? Keys::per_site : Keys::all);
    size_t faults = 0;
    for (;;) {
        Rule rule;
        Problem fault;
        const Parsed parsed = parser.next(rule, fault);
        if (parsed == Parsed::end)
            return faults;
        const bool is_valid = parsed == Parsed::rule;
        const bool sets_fixed_clock = rule.key == Key::clock && clock_fixed.load_relaxed();
        if (is_valid && !add_rule(rules, rule)) {
            parser.put_position(fault);
            fault << "there are more than " << format::Whole{max_rules_in_layer} << " rules";
        } else if (is_valid && sets_fixed_clock &&
                   clock_with(layer, rules) != clock_with(layer, rules_of(layer))) {
            parser.put_position(fault);
            fault << "clock cannot change after the first timed call";
        }
        if (!fault.text().empty() && faults++ == 0)
            problem << fault.text();
    }
}

// Copies the rule's text into the list's memory. A relative path is made absolute now, since a
// daemon soon changes its working directory.
bool keep_text(Rule &rule, Allocator allocator) {
    const os::KeepErrno errno_kept;
    os::Scratch memory;
    if (rule.is_path && rule.text[0] != '/') {
        auto *absolute = memory.allocator().make<os::Path>();
        char *directory = memory.allocator().reserve<char>(max_path_size);
        if (absolute == nullptr || directory == nullptr)
            return false;
        if (getcwd(directory, max_path_size) != nullptr)
            rule.text = (*absolute << directory << '/' << rule.text).text();
        else
            os::health.failures.add_fetch(1);
    }
    return allocator.keep(rule.pattern) && allocator.keep(rule.value) && allocator.keep(rule.text);
}

int out_of_memory(Output &problem) {
    problem.clear();
    problem << "there is no memory for the settings";
    return -ENOMEM;
}

} // namespace

Text name_of(Layer layer) {
    constexpr const char *names[] = {"configure", "environment", "live"};
    return names[static_cast<int>(layer)];
}

int change(Layer layer, Text rules, Output &problem) {
    const os::LockGuard guard(lock);
    os::Scratch working_memory(0);
    Slice<Rule> parsed{working_memory.allocator().reserve<Rule>(max_rules_in_layer)};
    if (parsed.data == nullptr)
        return out_of_memory(problem);
    if (layer == Layer::configure) {
        for (const Rule &rule : rules_of(layer))
            parsed[parsed.size++] = rule;
    }

    const size_t faults = parse_into(parsed, layer, rules, problem);
    if (faults != 0 && layer != Layer::environment)
        return -EINVAL;
    if (faults > 1)
        problem << " (the first of " << format::Whole{faults} << " bad rules)";

    os::Scratch memory(0);
    const Allocator allocator = memory.allocator();
    auto *list = allocator.make<RuleList>();
    if (list == nullptr || (list->rules.data = allocator.reserve<Rule>(parsed.size)) == nullptr)
        return out_of_memory(problem);
    for (Rule &rule : parsed) {
        if (!keep_text(rule, allocator))
            return out_of_memory(problem);
        list->rules[list->rules.size++] = rule;
    }

    list->memory = memory.keep();
    changes.add_fetch(1);
    if (const RuleList *old = list_of(layer).exchange(list))
        os::Scratch::free(old->memory);
    return faults != 0 ? -EINVAL : 0;
}

void fix_clock() {
    const os::LockGuard guard(lock);
    clock_fixed.store_relaxed(true);
}

uint64_t version() {
    return changes.load_seq_cst();
}

InForce::InForce() : os::LockGuard(lock) {}

Slice<const Rule> InForce::rules(Layer layer) const {
    return rules_of(layer);
}

} // namespace latmet::settings
