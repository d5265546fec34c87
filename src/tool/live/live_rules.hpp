// The rules that `latmet set` hands to a run, through a file beside its snapshot.
#pragma once

#include "tool/input/runs.hpp"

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

class Handover {
public:
    // An Error if the caller cannot change that run's rules. It changes nothing yet.
    explicit Handover(const Run &run);

    void make(const RuleChange &change);
    // Whether the latest snapshot shows the change. An Error if the run has ended.
    bool is_in_force();

    const Run &run() const { return run_; }

private:
    std::vector<LiveRule> read_rules(int directory) const;
    void write_rules(int directory) const;

    Run run_;
    std::vector<std::string> wanted_;
    std::vector<std::string> unwanted_;
};

} // namespace latmet::tool
