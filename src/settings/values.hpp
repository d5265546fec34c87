// The value of each setting, for one row or for the process, under the rules in force.
#pragma once

#include "settings/layers.hpp"

namespace latmet::settings {

// The value of `stuck_ns` when a rule turns `stuck` off for this row in particular, or `idle` on.
// Time in such a row does not make its enclosing scopes stuck either.
constexpr uint64_t meant_to_last = never - 2;

#define LATMET_MEMBER(key, kind, Type, member, initial) Type member = initial;

struct SiteValues {
    LATMET_SITE_SETTINGS(LATMET_MEMBER)
};

struct ProcessValues {
    LATMET_PROCESS_SETTINGS(LATMET_MEMBER)
    Text publish_directory; // empty for the user's default directory

    // These sum up the per-site rules, whether or not any row matches them.
    bool any_cause = false;
    bool any_idle = false;
    // The highest `stack` of any rule. A rule does not count if a stronger one replaces it, by
    // having the same pattern or by being for every row.
    Stack highest_stack = Stack::off;
    // The same, as if `latmet set` had given no rule: what the host itself has asked for.
    Stack highest_own_stack = Stack::off;

    bool any_cause_or_stack() const { return any_cause || highest_stack != Stack::off; }
};

#undef LATMET_MEMBER

// The names that the code has used for a row, such as "db" for the row "request/db". Each name is
// a suffix of the row's path, so only its length is stored.
class OwnNames {
public:
    static constexpr size_t longest = 255;

    void add(size_t length) { bits_[length / 64] |= uint64_t{1} << length % 64; }
    bool has(size_t length) const { return (bits_[length / 64] >> length % 64 & 1) != 0; }

private:
    uint64_t bits_[(longest + 1) / 64] = {};
};

SiteValues site_values(const InForce &in_force, Text path, const OwnNames &names);
ProcessValues process_values(const InForce &in_force);

} // namespace latmet::settings
