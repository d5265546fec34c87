// The table of settings. The Key enum, the keys' names, their parsing and the members of SiteValues
// and ProcessValues all come from it. To add a setting, add a line here and an entry to
// latmet-settings(5).
#pragma once

#include "stats/basics.hpp"

namespace latmet::settings {

enum class LogTarget : uint8_t { syslog, standard_error, none };
enum class Wording : uint8_t { text, json };
enum class ClockChoice : uint8_t { monotonic, tsc };
// Whose stacks are taken: nobody's, those of blocked threads, or those of running threads too.
enum class Stack : uint8_t { off, on, all };

// No rule gives a value, so the value in the host's code applies.
constexpr uint64_t unset = never - 1;

// Each line is X(key, kind, type, member, default). The kind says which values the key takes:
// parse_KIND in rule.cpp reads them. A duration is in nanoseconds, and is `never` when it is off.
// clang-format off

// A rule for one of these may have a pattern, and may come from `latmet set`.
#define LATMET_SITE_SETTINGS(X)                                                                    \
    X(enabled,       switch,           bool,        enabled,          true)                        \
    X(limit,         duration_or_off,  uint64_t,    limit_ns,         unset)                       \
    X(interval,      period_or_off,    uint64_t,    interval_ns,      unset)                       \
    X(stuck,         period_or_off,    uint64_t,    stuck_ns,         10 * second)                 \
    X(idle,          switch,           bool,        idle,             false)                       \
    X(loop,          switch,           bool,        loop,             false)                       \
    X(burst,         line_count,       uint32_t,    burst,            5)                           \
    X(cause,         switch,           bool,        cause,            false)                       \
    X(stack,         stack,            Stack,       stack,            Stack::off)                  \
    X(labels,        switch,           bool,        labels,           true)                        \
    X(slowest,       call_count,       uint32_t,    slowest,          8)

// An empty `report` means no report, and an empty `name` means the program's name.
#define LATMET_PROCESS_SETTINGS(X)                                                                 \
    X(log,           log_target,       LogTarget,   log,              LogTarget::syslog)           \
    X(lines,         wording,          Wording,     lines,            Wording::text)               \
    X(monitor,       switch,           bool,        monitor,          false)                       \
    X(monitor_delay, duration_or_zero, uint64_t,    monitor_delay_ns, 0)                           \
    X(period,        period,           uint64_t,    period_ns,        second)                      \
    X(publish,       switch_or_path,   bool,        publish,          false)                       \
    X(history,       bytes_or_off,     uint64_t,    history_bytes,    uint64_t{8} << 20)           \
    X(report,        file_or_off,      Text,        report,           {})                          \
    X(name,          name,             Text,        name,             {})                          \
    X(clock,         clock,            ClockChoice, clock,            ClockChoice::monotonic)      \
    X(memory,        bytes,            uint64_t,    memory_bytes,     uint64_t{64} << 20)

// clang-format on

#define LATMET_SETTINGS(X) LATMET_SITE_SETTINGS(X) LATMET_PROCESS_SETTINGS(X)

#define LATMET_ENUMERATOR(key, ...) key,
enum class Key : uint8_t { LATMET_SETTINGS(LATMET_ENUMERATOR) };
#undef LATMET_ENUMERATOR

#define LATMET_LISTED(key, ...) Key::key,
constexpr Key all_keys[] = {LATMET_SETTINGS(LATMET_LISTED)};
constexpr Key site_keys[] = {LATMET_SITE_SETTINGS(LATMET_LISTED)};
#undef LATMET_LISTED

constexpr bool is_per_site(Key key) {
    return static_cast<size_t>(key) < sizeof site_keys / sizeof(Key);
}

} // namespace latmet::settings
