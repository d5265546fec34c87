// What latmet logs. Each event is a record of facts, which log/wording.cpp later words as a line.
// A member that points to short-lived text must be a key, so that the queue copies that text.
#pragma once

#include "stats/snapshot.hpp"

#include <syslog.h>

namespace latmet::log {

using stats::Key;
using stats::KeyNumber;

enum class EventKind : uint8_t {
    slow,
    stuck,
    abandoned,
    deadlock,
    average,
    suppressed,
    paused,
    trouble
};
// Their names in a JSON line.
inline constexpr const char *event_names[] = {"slow",    "stuck",      "abandoned", "deadlock",
                                              "average", "suppressed", "paused",    "trouble"};

struct SlowEvent {
    static constexpr EventKind kind = EventKind::slow;
    LATMET_KEYS("a slow call");
    LATMET_KEY(stats::SlowCall, call, stats::plain) = {}; // its `thread` is 0 if it had none
    // The name that a classic timer was ended with. A text line has it for the path and label.
    LATMET_KEY(Text, name_as_passed, stats::plain) = {};
    uint64_t nested_ns = 0; // the time in the scopes directly inside the call
};

struct OpenCallEvent {
    LATMET_KEYS("an open call");
    LATMET_KEY(stats::OpenCall, call, stats::plain) = {};
    stats::UnixMs began_ms = 0;
    EventKind kind = EventKind::stuck; // or `abandoned`
};

struct DeadlockedThread {
    LATMET_KEYS("a deadlocked thread");
    uint32_t id = 0;
    LATMET_KEY(Text, name, stats::plain) = {};
    Text path; // of its innermost open call
    uint32_t waits_for = 0;
};

struct DeadlockEvent {
    static constexpr EventKind kind = EventKind::deadlock;
    static constexpr size_t max_named = 32;
    LATMET_KEYS("a deadlock");
    LATMET_KEY(Slice<const DeadlockedThread>, named, stats::plain) = {};
    size_t thread_count = 0; // named or not
};

// A row's calls in one window.
struct AverageEvent {
    static constexpr EventKind kind = EventKind::average;
    Text path;
    stats::Totals totals{};
    uint64_t p50_ns = 0;
    uint64_t p99_ns = 0;
    double percentile_error = 0;
    uint64_t failures = 0;
    uint64_t window_ns = 0;
};

// A row's slow and stuck calls that the rate limit gave no line.
struct SuppressedEvent {
    static constexpr EventKind kind = EventKind::suppressed;
    Text path;
    uint64_t count = 0;
    uint64_t worst_ns = 0;
};

// The whole process stood still, for a time between these two.
struct PausedEvent {
    static constexpr EventKind kind = EventKind::paused;
    uint64_t least_ns = 0;
    uint64_t most_ns = 0;
};

// Something went wrong in latmet itself: "latmet: WHAT SUBJECT: CAUSE".
struct TroubleEvent {
    static constexpr EventKind kind = EventKind::trouble;
    LATMET_KEYS("a trouble");
    LATMET_KEY(Text, what, stats::plain) = {};
    LATMET_KEY(Text, subject, stats::plain) = {};
    LATMET_KEY(Text, cause, stats::plain) = {};
};

struct EventHeader {
    EventKind kind{};
    int priority = 0; // as in syslog(3)
    // 0 for an ordinary event, and 1 for one that a logger caused while it wrote such an event.
    uint32_t echo = 0;
    stats::UnixMs time_ms = 0; // when it was posted
};

// An event as it lies in the queue.
template <class Event>
struct Queued {
    EventHeader header;
    LATMET_KEYS("a queued event");
    LATMET_KEY(Event, event, stats::plain) = {};
};

} // namespace latmet::log
