// `lines=json`, read by jq.
#include "library/fixture.hpp"
#include "log/sink.hpp"
#include "log/wording.hpp"
#include "stats/packed.hpp"
#include "support/process.hpp"

#include <unistd.h>

using namespace test;

namespace {

std::string jq(const std::string &filter, const std::string &json) {
    require_program("jq");
    return output_of({"jq", "-jc", filter}, json);
}

// Applies the filter to each line that has been logged.
std::string jq_on_log(const std::string &filter) {
    std::string json;
    for (const LogLine &line : take_lines()) {
        ck_assert(line.whole().find('\n') == std::string::npos);
        json += line.whole() + "\n";
    }
    return jq(filter, json);
}

template <class Event>
std::string worded(const Event &event, latmet::settings::Wording wording, size_t room) {
    static latmet::log::PoppedEvent popped;
    ck_assert(latmet::log::push({event.kind, LOG_WARNING}, event));
    ck_assert(latmet::log::pop(popped));
    std::string buffer(room, '\0');
    latmet::format::Output out({buffer.data(), room});
    latmet::log::put_line(out, popped, wording, {"daemon", 1});
    return str(out.text());
}

// A call in which every key is set, and every text is `text`.
template <class Call>
Call call_full_of(latmet::Text text, uint64_t number) {
    static std::vector<latmet::Text> frames;
    static std::vector<latmet::stats::Step> steps;
    frames.assign(16, text.first(200));
    steps.assign(latmet::stats::max_listed_steps, {text, number, number});
    Call call;
    latmet::stats::for_each_key(
        [&]<class Value>(auto, Value &value) {
            if constexpr (std::is_same_v<Value, latmet::Text>)
                value = text;
            else if constexpr (std::is_same_v<Value, latmet::Slice<const latmet::Text>>)
                value = {frames.data(), frames.size()};
            else if constexpr (std::is_class_v<Value>)
                value = {steps.data(), steps.size()};
            else
                value = static_cast<Value>(number);
        },
        call);
    return call;
}

} // namespace

TEST(a_json_line_has_the_header_and_then_the_pairs) {
    use_fake_clock_and_log("lines=json; name=my daemon; request:limit=1ms");
    {
        LATMET_SCOPE("request");
        latmet_scope_label("GET /");
        latmet_scope_fail();
        scope_taking("a=b c", 2 * ms);
        advance(1 * ms);
    }
    const std::string pid = std::to_string(getpid());
    ASSERT_TEXT(jq_on_log(R"((.time, .began) |= (sub("\\.[0-9]{3}Z$"; "Z") | now - fromdate < 600)
                             | del(.thread_name))"),
                R"({"time":true,"name":"my daemon","pid":)" + pid +
                    R"(,"priority":4,"event":"slow","path":"request","usec":3000,"began":true,)"
                    R"("label":"GET /","self_usec":1000,)"
                    R"("steps":[{"name":"a=b c","count":1,"ns":2000000}],"failed":true,"thread":)" +
                    pid + "}");
}

TEST(a_json_label_keeps_every_byte_in_one_value) {
    use_fake_clock_and_log("lines=json");
    require_program("jq");
    std::string ascii;
    for (int byte = 0; byte < 128; byte++)
        ascii += static_cast<char>(byte);
    const std::pair<std::string, std::string> cases[] = {
        {ascii, ascii},
        {std::string(255, '\x01'), std::string(255, '\x01')},
        {"\xff\"}\n{\xe2\x80\xa8\xc3", "\xef\xbf\xbd\"}\n{\xe2\x80\xa8\xef\xbf\xbd"}};
    for (const auto &[label, read] : cases) {
        {
            LATMET_SCOPE("call");
            latmet_scope_label_n(label.data(), label.size());
            advance(4 * sec);
        }
        std::string bytes;
        for (const char byte : read)
            bytes += std::to_string(static_cast<unsigned char>(byte)) + " ";
        const std::string json = take_lines().at(0).whole();
        ASSERT_TEXT(
            output_of({"sh", "-c", "jq -j .label | od -An -v -tu1 | xargs printf '%s '"}, json),
            bytes);
    }
}

TEST(every_kind_of_event_has_a_json_wording) {
    use_fake_clock_and_log("lines=json; burst=1; call:interval=10s");
    // From 1.7 on, jq keeps a number's trailing zeros unless it has done arithmetic on it.
    const std::string facts = "del(.time, .name, .pid, .began, .thread) | (.[] | numbers) += 0";
    for (int call = 0; call < 2; call++)
        LATMET_RECORD("call", 2 * sec);
    ASSERT_TEXT(jq_on_log(facts), R"({"priority":7,"event":"slow","path":"call","usec":2000000})");
    latmet_span span = LATMET_BEGIN("hang");
    tick_at(10);
    latmet_cancel(&span);
    ASSERT_TEXT(
        jq_on_log("[., inputs] | sort_by(.event)[] | " + facts +
                  "| del(.p50_usec, .p99_usec, .max_usec)"),
        R"({"priority":6,"event":"average","path":"call","avg_usec":2000000,"count":2,"slow":2,)"
        R"("window_sec":10})"
        R"({"priority":4,"event":"stuck","path":"hang","usec":10000000})"
        R"({"priority":7,"event":"suppressed","path":"call","count":1,"worst_usec":2000000})");

    const latmet::log::DeadlockedThread threads[] = {{7, "a\"", "get", 8}, {8, "", "", 7}};
    latmet::log::post(LOG_ERR, latmet::log::DeadlockEvent{{threads, 2}, 2});
    latmet::log::post(LOG_WARNING, latmet::log::PausedEvent{1 * sec, 2 * sec});
    latmet::log::post_trouble("cannot write", "a\nb", "it is \"full\"");
    latmet::log::flush();
    ASSERT_TEXT(
        jq_on_log(facts),
        R"({"priority":3,"event":"deadlock","threads":2,"cycle":[{"thread":7,)"
        R"("thread_name":"a\"","path":"get","waits_for":8},{"thread":8,"waits_for":7}]})"
        R"({"priority":4,"event":"paused","min_usec":1000000,"max_usec":2000000})"
        R"({"priority":4,"event":"trouble","message":"cannot write a\nb: it is \"full\""})");
}

TEST(a_json_line_of_a_classic_timer_has_the_path_and_label_of_its_snapshot) {
    use_fake_clock_and_log("lines=json");
    const std::string from = "job 17";
    DEF_TIMERS;
    START_TIMER;
    advance(4 * sec);
    END_TIMER2(from.c_str());
    ASSERT_TEXT(jq_on_log(R"(.path, " ", .label)"), Snapshot().paths() + " job 17");
}

TEST(both_wordings_have_the_same_pairs) {
    using latmet::settings::Wording;
    const auto compare = [](const auto &event) {
        const std::string text = worded(event, Wording::text, latmet::log::max_line_size);
        ASSERT_TEXT(
            jq(R"re([scan(" ([a-z_]+)=")[0] | select(. != "x")])re",
               output_of({"jq", "-R", "."}, text)),
            jq("keys_unsorted[6:]", worded(event, Wording::json, latmet::log::max_line_size)));
    };
    compare(latmet::log::SlowEvent{.call = call_full_of<latmet::stats::SlowCall>("x", 2),
                                   .nested_ns = 1});
    compare(latmet::log::OpenCallEvent{call_full_of<latmet::stats::OpenCall>("x", 2)});
}

// The smaller room is that of musl's syslog.
TEST(the_longest_json_lines_are_valid_and_keep_their_figures) {
    using latmet::settings::Wording;
    const std::string text(255, '\x01');
    const latmet::Text view(text.data(), text.size());
    const latmet::log::SlowEvent slow{call_full_of<latmet::stats::SlowCall>(view, 9 * sec)};
    const latmet::log::OpenCallEvent stuck{call_full_of<latmet::stats::OpenCall>(view, 9 * sec)};
    const std::vector<latmet::log::DeadlockedThread> threads(32, {1, view, view, 2});
    const latmet::log::DeadlockEvent deadlock{{threads.data(), threads.size()}, 40};
    std::string json;
    for (size_t room = 950; room <= latmet::log::max_line_size; room += 61) {
        json += worded(slow, Wording::json, room) + worded(stuck, Wording::json, room) +
                worded(deadlock, Wording::json, room) +
                worded(latmet::log::TroubleEvent{view, view, view}, Wording::json, room);
    }
    ASSERT_TEXT(jq("[., inputs | .usec // .threads // .message[:1]] | [length, unique]", json),
                R"([204,[40,9000000,"\u0001"]])");

    const std::string longest = worded(slow, Wording::json, latmet::log::max_line_size);
    const latmet::log::SlowEvent brief{call_full_of<latmet::stats::SlowCall>("x", 9 * sec)};
    ASSERT_TEXT(jq("keys", longest), jq("keys", worded(brief, Wording::json, longest.size())));
    ASSERT_TEXT(jq(R"(.label[-3:], .stack[-1], (.steps | length))", longest), "......8");
}
