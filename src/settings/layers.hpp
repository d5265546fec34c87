// The rules in force in this process.
#pragma once

#include "os/lock.hpp"
#include "settings/parser.hpp"

namespace latmet::settings {

// Where a rule came from, weakest first: latmet_configure, the LATMET variable or `latmet set`.
enum class Layer { configure, environment, live };
constexpr Layer all_layers[] = {Layer::configure, Layer::environment, Layer::live};

constexpr size_t max_rules_in_layer = 1000;

Text name_of(Layer layer);

// Adds `rules` to the `configure` layer, or replaces another layer with them. Returns 0, or a
// negative errno with the reason in `problem`. One bad rule refuses the whole change, except in the
// `environment` layer, whose good rules still apply.
int change(Layer layer, Text rules, format::Output &problem);

// From now on, a change of `clock` is refused.
void fix_clock();

// A number that goes up with each change of the rules.
uint64_t version();

// Locks the rules for reading. Text that comes from a rule is valid only while this object lives.
class InForce : os::LockGuard {
public:
    InForce();

    Slice<const Rule> rules(Layer layer) const;

    // Visits the weakest rule first, so that the last rule visited for a key is the one that wins.
    template <class Visit>
    void for_each_rule_up_to(Layer strongest, Visit visit) const {
        for (const Layer layer : all_layers) {
            for (const Rule &rule : layer <= strongest ? rules(layer) : Slice<const Rule>())
                visit(rule);
        }
    }

    template <class Visit>
    void for_each_rule(Visit visit) const {
        for_each_rule_up_to(Layer::live, visit);
    }
};

} // namespace latmet::settings
