// The rules that `latmet set` hands to a service or to one run, through their files.
#pragma once

#include "tool/input/services.hpp"

namespace latmet::tool {

struct LiveRule {
    std::string text; // as a snapshot lists it
    std::string pattern;
    std::string subject; // the pattern and the key: a later rule with the same replaces this one
    bool removes = false;
};

// Per-site rules only. A bad one is an Error with its position.
std::vector<LiveRule> parse_live_rules(std::string_view text);

struct RuleChange {
    bool clear_first = false;
    std::vector<LiveRule> rules;
};

// Waits for one run to show its rules.
class Receipt {
public:
    Receipt(const Run &run, const std::vector<LiveRule> &before,
            const std::vector<LiveRule> &after);

    enum class State { awaited, in_force, ended };
    State state();

    const Run &run() const { return run_; }

private:
    Run run_;
    std::vector<std::string> wanted_;
    std::vector<std::string> unwanted_;
};

// An Error if the caller cannot change these rules. It changes nothing.
void check_handover(const Service &service);

// Gives a receipt for each run that exists. A service keeps the rules for its later runs too.
std::vector<Receipt> hand_over(const Service &service, const RuleChange &change);

} // namespace latmet::tool
