// Labels for real data: with a length, long, and secret.
#include "library/fixture.hpp"

#include <memory>

using namespace test;

TEST(a_label_with_a_length_needs_no_terminator_and_may_hold_any_byte) {
    use_fake_clock_and_log();
    // On the heap, where a checker sees a read past the end.
    const auto key = std::make_unique<char[]>(250);
    std::fill_n(key.get(), 250, 'k');
    LATMET_SCOPE("scope");
    latmet_scope_label_n(key.get(), 250);
    ASSERT_TEXT(str(Snapshot().open[0].label), std::string(250, 'k'));
    latmet_scope_label_n(nullptr, 9);
    ASSERT_TEXT(str(Snapshot().open[0].label), "");

    latmet_span span = LATMET_BEGIN("span");
    latmet_span_label_n(&span, "a\0b\xff and more", 4);
    advance(2 * ms);
    latmet_end_limit(&span, 1 * ms);
    ASSERT_TEXT(str(Snapshot().slow_calls[0].label), std::string("a\0b", 3) + "\xef\xbf\xbd");
    ASSERT_CONTAINS(take_lines().at(0).text, "b\xef\xbf\xbd\"");
}

TEST(with_labels_off_no_secret_reaches_a_line_or_a_snapshot) {
    use_fake_clock_and_log(
        "limit=1ms; stuck=1s; burst=100; enabled=on; labels=off; inner:labels=on");
    const auto everything = [] {
        latmet_tick();
        std::string text = exported(LATMET_JSON) + exported(LATMET_TEXT);
        for (const LogLine &line : take_lines())
            text += line.text;
        return text;
    };
    std::string seen;
    {
        LATMET_SCOPE("login");
        latmet_scope_label("secret of the scope");
        latmet_span span = LATMET_BEGIN("span");
        latmet_span_label(&span, "secret of the span");
        const char *query = "secret of the query";
        DEF_TIMERS;
        START_TIMER;
        {
            LATMET_SCOPE("inner");
            advance(2 * sec);
            seen += everything();
        }
        END_TIMER2(query);
        latmet_end(&span);
    }
    seen += everything();
    ASSERT_CONTAINS(seen, "Still running in login/inner");
    ASSERT_CONTAINS(seen, std::string("processing time from ") + __func__);
    ASSERT_LACKS(seen, "secret of");
}

TEST(turning_labels_off_hides_those_that_are_already_kept) {
    use_fake_clock_and_log("limit=1ms; log=none");
    {
        LATMET_SCOPE("login");
        latmet_scope_label("a secret");
        scope_taking("inner", 2 * ms);
    }
    ASSERT_CONTAINS(exported(LATMET_JSON), R"("in":"a secret")");
    configure("login:labels=off");
    ASSERT_LACKS(exported(LATMET_JSON), "a secret");
}
