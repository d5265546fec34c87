// The rules in force in this process.
#pragma once

#include "os/lock.hpp"
#include "settings/parser.hpp"

namespace latmet::settings {

// Weakest first.
enum class Layer { configure, environment, live };
constexpr Layer all_layers[] = {Layer::configure, Layer::environment, Layer::live};

constexpr size_t max_rules_in_layer = 1000;

Text name_of(Layer layer);

// Adds to the `configure` layer, or replaces one of the others. Gives 0, or a negative errno with
// the cause in `problem`. A failure changes nothing, except that the environment's good rules
// apply.
int change(Layer layer, Text rules, format::Output &problem);

// From now on, a change of `clock` is refused.
void fix_clock();

// Goes up with each change.
uint64_t version();

// Holds the rules still while they are read. Any text from them lasts only as long as this does.
class InForce : os::LockGuard {
public:
    InForce();

    Slice<const Rule> rules(Layer layer) const;

    // Weakest first, so that the last visit for a key wins.
    template <class Visit>
    void for_each_rule(Visit visit) const {
        for (const Layer layer : all_layers) {
            for (const Rule &rule : rules(layer))
                visit(rule);
        }
    }
};

} // namespace latmet::settings
