#include "latmet/latmet.hpp"
#include "library/fixture.hpp"
#include "store/trace.hpp"
#include "support/process.hpp"

#include <algorithm>
#include <unistd.h>

using namespace test;

namespace {

const std::string trace = "4bf92f3577b34da6a3ce929d0e0e4736";
const std::string other_trace = "0af7651916cd43dd8448eb211c80319c";
const std::string traceparent = "00-" + trace + "-00f067aa0ba902b7-01";

std::string id_in(const std::string &text) {
    return str(latmet::store::TraceId(text.c_str()).text());
}

// Such as "a=4b b= ": each call's path and the start of its trace ID.
std::string traces_of(const auto &calls) {
    std::string text;
    for (const auto &call : calls)
        text += str(call.path) + "=" + str(call.trace_id).substr(0, 2) + " ";
    return text;
}

} // namespace

TEST(a_trace_id_is_32_hex_digits_or_a_whole_traceparent) {
    const std::string later_version = "01" + traceparent.substr(2);
    for (const std::string &text : {trace, traceparent, later_version, later_version + "-more",
                                    std::string("4BF92F3577B34DA6A3CE929D0E0E4736")})
        ASSERT_TEXT(id_in(text), trace);
    const std::string zeros(32, '0');
    for (const std::string &text :
         {std::string(), zeros, trace + "0", trace.substr(1), " " + trace, traceparent + "-more",
          traceparent.substr(0, 54), later_version + "0", "ff" + traceparent.substr(2),
          "00-" + zeros + "-00f067aa0ba902b7-01", "00-" + trace + "-0000000000000000-01"})
        ASSERT_TEXT(id_in(text), "");
    ck_assert(latmet::store::TraceId(nullptr).empty());
}

TEST(one_wrong_byte_anywhere_spoils_a_trace_id) {
    for (const std::string &good : {trace, traceparent}) {
        const std::string digits = good == trace ? "0123456789abcdefABCDEF" : "0123456789abcdef";
        for (size_t place = 0; place < good.size(); place++) {
            std::string accepted;
            for (int byte = 1; byte < 256; byte++) {
                std::string text = good;
                text[place] = static_cast<char>(byte);
                if (!id_in(text).empty())
                    accepted += text[place];
            }
            const std::string right = good[place] == '-' ? "-" : digits;
            ck_assert(std::ranges::is_permutation(accepted, right));
        }
    }
}

TEST(calls_inside_a_scope_inherit_its_trace_and_later_calls_do_not) {
    use_fake_clock_and_log("log=none; limit=1ms");
    for (const bool is_traced : {true, false}) {
        LATMET_SCOPE("a");
        if (is_traced)
            latmet::scope_trace(traceparent);
        latmet_scope_trace("not a trace");
        {
            LATMET_SCOPE("b");
            DEF_TIMERS;
            START_TIMER;
            LATMET_RECORD("recorded", 2 * ms);
            advance(2 * ms);
            END_TIMER2("classic");
        }
        LATMET_SCOPE("own");
        latmet_scope_trace(other_trace.c_str());
        advance(2 * ms);
    }
    ASSERT_TEXT(traces_of(Snapshot().slow_calls), "recorded=4b classic=4b a/b=4b a/own=0a a=4b "
                                                  "recorded= classic= a/b= a/own=0a a= ");
}

TEST(a_span_has_the_trace_of_where_it_began_and_not_of_where_it_ends) {
    use_fake_clock_and_log("log=none; *span:limit=1ms");
    latmet::Span inheriting;
    latmet::Span own;
    {
        LATMET_SCOPE("first");
        latmet::scope_trace(trace);
        inheriting = latmet::Span("inheriting span");
        own = latmet::Span("own span");
        own.trace(other_trace);
    }
    LATMET_SCOPE("second");
    latmet::Span plain("plain span");
    latmet::scope_trace(other_trace);
    advance(2 * ms);
    std::thread([&] { own.end(); }).join();
    inheriting.end();
    plain.end();
    ASSERT_TEXT(traces_of(Snapshot().slow_calls), "own span=0a inheriting span=4b plain span= ");
}

TEST(a_stale_copy_of_a_span_gives_no_trace_to_the_next_span_in_its_slot) {
    use_fake_clock_and_log();
    latmet_span first = LATMET_BEGIN("first");
    latmet_span stale = first;
    latmet_span_trace(&first, trace.c_str());
    latmet_end(&first);
    latmet_span next = LATMET_BEGIN("next");
    latmet_span_trace(&stale, trace.c_str());
    ASSERT_TEXT(traces_of(Snapshot().open), "next= ");
    latmet_end(&next);
}

TEST(stuck_and_slow_lines_and_open_calls_have_the_trace) {
    use_fake_clock_and_log("labels=off; request:limit=off");
    LATMET_SCOPE("request");
    latmet::scope_trace(trace);
    {
        LATMET_SCOPE("db");
        tick_at(10);
        ASSERT_TEXT(traces_of(Snapshot().open), "request=4b request/db=4b ");
    }
    expect_line(LOG_WARNING, "Still running in request/db: usec=10000000 began=TIME thread=" +
                                 std::to_string(getpid()) + " trace_id=" + trace);
    expect_line(LOG_WARNING, warning("request/db", 10000000, " trace_id=" + trace));
}

TEST(a_scope_keeps_its_trace_in_a_fork_child) {
    use_fake_clock_and_log("log=none");
    LATMET_SCOPE("request");
    latmet::scope_trace(trace);
    const pid_t child = fork();
    if (child == 0) {
        scope_taking("exec", 2 * sec);
        _exit(traces_of(Snapshot().slow_calls) == "request/exec=4b " ? 0 : 1);
    }
    ck_assert_int_eq(wait_for_child(child), 0);
}

TEST(a_rows_exemplar_is_its_latest_traced_slow_call_that_got_a_line) {
    use_fake_clock_and_log("limit=1ms; burst=3");
    const auto call = [](const std::string &id, uint64_t ns) {
        LATMET_SCOPE("request");
        latmet::scope_trace(id);
        advance(ns);
    };
    call(other_trace, 1 * ms);
    ck_assert(Snapshot().timer("request").exemplar.empty());
    call(other_trace, 2 * ms);
    call(trace, 3 * ms);
    call("", 2 * ms);
    for (int flood = 0; flood < 200; flood++)
        call(other_trace, 4 * ms);
    ck_assert_uint_eq(take_lines().size(), 3);
    configure("log=none");
    call(other_trace, 20 * sec);
    const Snapshot snapshot;
    ASSERT_TEXT(str(snapshot.timer("request").exemplar.trace_id), trace);
    ck_assert_uint_eq(snapshot.timer("request").exemplar.ns, 3 * ms);
}
