// What the rules in force come to, with the defaults.
#pragma once

#include "settings/layers.hpp"

namespace latmet::settings {

// No rule gives a value, so the one in the code stands.
constexpr uint64_t unset = never - 1;
// `stuck` is off for this row in particular, so time in it makes nothing round it stuck either.
constexpr uint64_t meant_to_last = never - 2;

struct SiteValues {
    bool enabled = true;
    bool cause = false;
    bool labels = true;
    uint64_t limit_ns = unset;
    uint64_t interval_ns = unset;
    uint64_t stuck_ns = 10 * second;
    uint32_t burst = 5;
    uint32_t slowest = 8;
};

struct ProcessValues {
    LogTarget log = LogTarget::syslog;
    ClockChoice clock = ClockChoice::monotonic;
    bool monitor = false;
    bool publish = false;
    bool any_cause = false; // some rule turns `cause` on
    uint64_t period_ns = second;
    uint64_t monitor_delay_ns = 0;
    uint64_t memory_bytes = uint64_t{64} << 20;
    uint64_t history_bytes = uint64_t{8} << 20; // 0 for none
    Text publish_directory;                     // empty for the user's default one
    Text report;                                // empty for none
    Text name;                                  // empty for the program's
};

// The names of the sites that have reached a row. Each is an end of the row's path, so its length
// is enough to tell it.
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
