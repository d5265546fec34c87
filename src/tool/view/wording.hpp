// The phrases that report, top and the page share.
#pragma once

#include "tool/base/text.hpp"
#include "tool/model/snapshot.hpp"

namespace latmet::tool {

// Text that is safe to print. Each piece that came from the user's program stands between the
// Unicode isolates U+2068 and U+2069, so that on the page a right-to-left name cannot reorder its
// neighbours.
using Wording = std::string;

// Removes the isolates, for a terminal.
std::string unmarked(std::string_view wording);

// Lays a line out for a terminal, with no isolates. A stack that is wider than `width` goes on in
// further lines, so that no function is cut out. The caller shortens any other line.
std::vector<std::string> terminal_lines(std::string_view wording, size_t width);

// These shorten very long text by cutting out its middle.
Wording worded_name(std::string_view name);
Wording worded_label(std::string_view label);
Wording worded_path(std::string_view path);
// thread 815 (worker)
Wording worded_thread(uint64_t thread, std::string_view name = {});
// The same, followed by "of pid 812" unless `pid` is 0. With no thread: pid 812 (backup)
Wording worded_holder(uint64_t thread, uint64_t pid, std::string_view name = {});

// Function names, innermost first.
using Stack = std::vector<std::string>;

// "stack of thread 9: read < load < main", where `which` is "of thread 9". Empty for no stack.
Wording worded_stack(const Stack &stack, const Wording &which = {});

// "cause waiting: 5.00 ms on a CPU, 895 ms blocked", or as much of it as is known.
Wording worded_cause(const OpenCall &call);
Wording worded_cause(const SlowCall &call);

// "trace_id 4bf92f35...", with the whole ID. Empty for no ID. A terminal cuts long lines, so give
// this a line of its own.
Wording worded_trace(std::string_view trace_id);

// ", not counting 15.5 s between runs", to follow a window's length and end. Empty for no such
// time.
Wording worded_downtime(const Snapshot &window);

// "3.00 d ago"
Wording worded_ago(int64_t time_ms, int64_t now_ms);
// "2027-01-05T10:00:00.000Z, 3.00 d ago". If `now_ms` is 0, only the date.
Wording worded_time(int64_t time_ms, int64_t now_ms);

inline const char *mark_of_failure(const OpenCall & /*call*/) {
    return "";
}

inline const char *mark_of_failure(const SlowCall &call) {
    return call.failed ? " (failed)" : "";
}

// request/db "SELECT 1", or with no label of its own: request/db in "GET /cart"
template <class Call>
Wording worded_call(const Call &call) {
    const Wording label = !call.label.empty() ? ' ' + worded_label(call.label)
                          : !call.in.empty()  ? " in " + worded_label(call.in)
                                              : "";
    return worded_path(call.path) + label + mark_of_failure(call);
}

inline Wording worded_stage(const OpenCall &call) {
    return call.stage.empty() ? "" : " in the stage " + worded_name(call.stage);
}

inline Wording worded_stage(const SlowCall & /*call*/) {
    return {};
}

template <class Call>
Wording worded_call_and_thread(const Call &call) {
    return worded_call(call) + worded_stage(call) + " on " +
           worded_thread(call.thread, call.thread_name);
}

// "sleeping in futex (futex_wait), behind thread 815 in holder", or as much of it as is known.
template <class Call>
Wording worded_wait(const Call &call) {
    const auto part = [](const char *before, const std::string &text, const char *after = "") {
        return text.empty() ? "" : before + worded_name(text) + after;
    };
    Wording wait = joined({call.state == "disk" ? "waiting for a disk" : part("", call.state),
                           part("in ", call.syscall), part("on ", call.file),
                           part("with peer ", call.peer), part("(", call.wait, ")")},
                          " ");
    if (call.holder == 0 && call.holder_pid == 0)
        return wait;
    const Wording holder =
        joined({"behind", worded_holder(call.holder, call.holder_pid, call.holder_name),
                call.holder_in.empty() ? "" : "in " + worded_path(call.holder_in),
                call.holder_label.empty() ? "" : worded_label(call.holder_label)},
               " ");
    const Wording others =
        call.holders > 1 ? "one of " + std::to_string(call.holders) + " holders" : "";
    return joined({wait, holder, others}, ", ");
}

// An open call with its thread, its wait and its cause.
Wording worded_open(const OpenCall &call);

} // namespace latmet::tool
