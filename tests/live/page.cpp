// The page in a real browser, with known figures. Each test also fails on an error in the console.
#include "live/pages.hpp"
#include "support/runner.hpp"

using namespace test;
using latmet::millisecond;
using latmet::second;

namespace {

constexpr const char *box_names = "#icicle b";

// In 3 s: request 6 s, of which db 3 s and cache 1.5 s, and journal/fsync 2 s.
std::string recording() {
    FakeRun run("d", 7);
    std::string lines = run.after(1);
    for (int step = 0; step < 2; step++) {
        run.calls("request", 100, 30 * millisecond, 22500000)
            .calls("request/cache", 300, 2500000)
            .calls("request/db", 100, 15 * millisecond)
            .calls("journal/fsync", 2, 500 * millisecond);
        lines += run.after(1);
    }
    run.snapshot.timers[2].slowest = {{"SELECT 1", 15 * millisecond}};
    run.snapshot.open = {{"request", "get a", 9, 12 * second, true}};
    run.add_slow_request();
    run.snapshot.counters = {{"hits", 1234}};
    return lines + run.after(1);
}

// The width of each box of the icicle chart, in whole percent of the chart.
std::string box_widths(Browser &browser) {
    return browser.evaluate(
        "[...document.querySelectorAll('#icicle button')].map((box) =>"
        " Math.floor(0.1 + 100 * box.offsetWidth / box.parentNode.offsetWidth))");
}

} // namespace

TEST(both_kinds_of_page_sort_filter_and_keep_the_choices_in_the_address) {
    const BothPages pages(lines_of(recording()).back());
    Browser browser;
    const auto await_paths = [&](const std::string &paths) {
        eventually([&] { return browser.texts(table_paths) == paths; });
        ASSERT_TEXT(browser.texts(table_paths), paths);
    };
    for (const std::string &url : pages.urls) {
        browser.open(url);
        await_paths("request|db|cache|journal|fsync");
        ASSERT_TEXT(
            browser.texts("#timers tbody tr:nth-child(2) td"),
            "db|200|3.00 s|3.00 s|50.0%|15.0 ms|15.0 ms|15.0 ms|15.0 ms|15.0 ms|15.0 ms|0|0");
        browser.click(key("sort count"));
        await_paths("request|cache|db|journal|fsync");
        browser.click(key("sort count"));
        await_paths("journal|fsync|request|db|cache");
        browser.click(key("sort path"));
        await_paths("journal|fsync|request|cache|db");
        // The slowest row has a parent with no figures.
        browser.click(key("sort p99"));
        await_paths("journal|fsync|request|db|cache");
        browser.click(key("fold request"));
        await_paths("journal|fsync|request");
        browser.click("#flat");
        await_paths("journal/fsync|request|request/db|request/cache");
        const std::pair<const char *, const char *> filters[] = {
            {"DB", "request/db"},
            {"request/*", "request/db|request/cache"},
            {"fsync ", "journal/fsync"},
            {"[!d]?[a-c]*", "request/cache"},
            {"[", ""},
            {"r*t", "request"},
            {"*/*[bc]", "journal/fsync|request/db"}};
        for (const auto &[filter, paths] : filters) {
            retype_filter(browser, filter);
            await_paths(paths);
        }
        browser.click(key("box request"));
        browser.click(key("row request/db"));
        browser.reload();
        await_paths("journal/fsync|request/db");
        browser.await("#trail button, #distribution .subject", "^all\\|request\\|request/db$");
        ASSERT_TEXT(browser.evaluate("document.getElementById('filter').value"), "*/*[bc]");
    }
}

TEST(both_kinds_of_page_reach_every_one_of_ten_thousand_equal_rows) {
    FakeRun run("d", 7);
    run.snapshot.timers.resize(10000, run.calls("row", 1, second).snapshot.timers[0]);
    for (size_t i = 0; i < run.snapshot.timers.size(); i++)
        run.snapshot.timers[i].path = "g" + std::to_string(i / 100) + "/r" + std::to_string(i);
    run.stuck("g99/r9999", 9, 12 * second);
    const BothPages pages(run.after(100));
    Browser browser;
    for (const std::string &url : pages.urls) {
        browser.open(url);
        browser.await(table_paths, "^g0\\|g1\\|.*\\|g99$");
        ASSERT_TEXT(browser.texts("#timers tr.bad .name"), "g99");
        browser.click(key("fold g99"));
        browser.await(table_paths, "\\|g99\\|r9900\\|.*\\|r9999$");
        browser.click(key("fold g98"));
        browser.await("#pager span", "^1 to 200 of 300$");
        browser.click(key("next"));
        browser.await(table_paths, "^r9900\\|.*\\|r9999$");
        browser.click(key("box g42"));
        browser.await(box_names, "^g42\\|r4200\\|.*\\|r4299$");
    }
    ck_assert_uint_lt(fetch(pages.server.url + "/data?service=d&flat=true").size(), 100000);

    for (latmet::tool::Timer &timer : run.snapshot.timers)
        timer.path.erase(0, timer.path.find('/') + 1);
    browser.open(exported(run.after(1)));
    ASSERT_TEXT(browser.texts("#icicle p"), "10,000 small rows, 2.78 h");
    browser.open(exported(FakeRun("d", 7).after(1)));
    ASSERT_TEXT(browser.texts("#timers .empty"), "No timer has run.");
}

TEST(the_icicle_chart_zooms_in_and_out) {
    Browser browser;
    browser.open(exported(recording()));
    ASSERT_TEXT(browser.texts(box_names), "request|db|cache|journal|fsync");
    ASSERT_TEXT(box_widths(browser), "75,37,18,25,25");
    ASSERT_TEXT(browser.evaluate("document.querySelector('#icicle button').style"
                                 ".getPropertyValue('--self-share')"),
                "25%");
    browser.click(key("box request"));
    ASSERT_TEXT(box_widths(browser), "100,50,25");
    browser.click(key("box request/db"));
    ASSERT_TEXT(browser.texts(box_names), "db");
    ASSERT_TEXT(browser.texts("#trail button"), "all|request|db");
    browser.click(key("trail "));
    ASSERT_TEXT(box_widths(browser), "75,37,18,25,25");
}

TEST(a_chosen_row_has_its_plots_beside_the_lists_of_calls) {
    Browser browser;
    browser.open(exported(recording()));
    browser.click(key("row request/db"));
    ASSERT_TEXT(browser.texts("#distribution h2, #distribution .readout"),
                "Distribution request/db|14.1 ms to 15.8 ms: 200 calls, 100.0%");
    ASSERT_TEXT(browser.texts("#icicle-readout span"), "request/db|total 3.00 s|self 3.00 s");
    // The figures are written out, and the keys move along the plot.
    const std::string left = "\uE012";
    browser.type("#percentiles svg", left);
    ASSERT_TEXT(browser.texts("#percentiles .legend span"),
                "2027-01-05 10:00:01 to 10:00:02: 100 calls a second|p50 15.0 ms|p90 15.0 ms|"
                "p99 15.0 ms");
    browser.type("#self-time svg", left);
    ASSERT_CONTAINS(browser.texts("#self-time .legend span"),
                    "10:00:02 to 10:00:03|request/db 1.50 s|journal/fsync 1.00 s|");
    ASSERT_TEXT(browser.texts("#slowest td"), "SELECT 1|15.0 ms");
    ASSERT_TEXT(browser.texts("#open td"), "request \"get a\" on thread 9, stuck|12.0 s");
    ASSERT_TEXT(browser.texts("#counters td"), "hits|1,234");
    ASSERT_TEXT(browser.texts(".notice"), "stuck for 12.0 s: request \"get a\" on thread 9");

    ASSERT_TEXT(browser.texts("#slow td"), "request \"GET /cart\" 2027-01-05T10:00:03.000Z|900 ms");
    browser.click("#slow button");
    ASSERT_TEXT(browser.texts(".story span"),
                "on thread 9 (worker)|cause waiting: 5.00 ms on a CPU, 895 ms blocked|"
                "request/render|sleeping in futex, behind thread 4 in reload|"
                "db, 3 calls|outside these steps");
    ASSERT_LACKS(browser.texts("th"), "error");
}

TEST(failures_and_rough_percentiles_show) {
    FakeRun run("d", 7);
    run.calls("rpc", 10, millisecond).calls("exact", 1, millisecond);
    run.snapshot.timers[0].failed = {2, 2 * millisecond, {}};
    run.snapshot.timers[0].percentile_error = 0.07;
    Browser browser;
    browser.open(exported(run.after(1)));
    ASSERT_TEXT(browser.texts("#timers td.bad, #timers td.slow"), "2|20.0%|7.0%");
    ASSERT_CONTAINS(browser.texts(key("rpc") + " td"), "|~1.00 ms|");
    ASSERT_LACKS(browser.texts(key("exact") + " td"), "~");
    ASSERT_CONTAINS(browser.texts(".notice"), "7%");
}

TEST(long_deep_and_right_to_left_names_are_legible_on_a_phone) {
    const std::string long_name(120, 'n');
    std::string deep = "top";
    for (int level = 0; level < 20; level++)
        deep += "/level" + std::to_string(level);
    FakeRun run(long_name, 7);
    run.calls(long_name + "_a", 1, second).calls(long_name + "_b", 1, second).calls(deep, 1, 5);
    run.stuck("אחת/שתיים", 9, 12 * second, "שלוש");
    run.stuck(long_name, 10, 11 * second, long_name);
    Browser browser;
    browser.set_width(360);
    browser.open(exported(run.after(100)));
    browser.click(key("box " + long_name + "_a"));
    ASSERT_TEXT(browser.evaluate("document.documentElement.scrollWidth <= 360"), "true");
    browser.click(key("trail "));
    const auto holds_for = [&](const std::string &selector, const std::string &test) {
        return browser.evaluate("((all) => all.length > 1 && all.every((each, i) => {"
                                "const box = each.getBoundingClientRect(); return " +
                                test + "}))([...document.querySelectorAll('" + selector + "')])");
    };
    ASSERT_TEXT(holds_for(table_paths, "each.scrollWidth <= each.clientWidth && box.width > 15 && "
                                       "box.right < 360"),
                "true");
    ASSERT_TEXT(browser.texts("#icicle b :last-child"), "nnn_a|nnn_b");
    ASSERT_TEXT(holds_for("#icicle b :last-child",
                          "box.right <= each.closest('button').getBoundingClientRect().right"),
                "true");
    browser.set_width(1200);
    ASSERT_TEXT(holds_for(".alarm:first-child bdi",
                          "!i || all[i - 1].getBoundingClientRect().left < box.left"),
                "true");
    ASSERT_TEXT(browser.evaluate("performance.getEntriesByType('resource').length"), "0");
}

TEST(both_kinds_of_page_show_each_stack_once_and_as_text) {
    const std::string markup = "</script><img src=x onerror=console.error(1)>";
    FakeRun run("d", 7);
    run.calls("request", 1, second).add_convoy_with_stacks();
    run.snapshot.open[0].stack = {"operator<", markup};
    run.add_slow_request();
    run.snapshot.slow_calls[1].stack = {markup, "main"};
    run.snapshot.slow_calls[1].stack_seen = "7/8";
    const BothPages pages(run.after(100));
    const std::string victims = "stack of 29 threads: pthread_mutex_lock < get_job < rpc";
    const std::string first_victim = "stack of thread 100: pthread_mutex_lock < put_job < rpc";
    const std::string open_calls =
        "stack of thread 9: operator< < " + markup + "|" + first_victim + "|" + victims;
    const std::string incident = "with peer 10.0.0.7:389|stack: operator< < " + markup +
                                 "|30 threads behind it in rpc/lock_wait, for up to 10.0 s|" +
                                 victims;
    Browser browser;
    for (const std::string &url : pages.urls) {
        browser.open(url);
        browser.await("#open .detail", "stack");
        ASSERT_TEXT(browser.texts("#open .detail"), open_calls);
        ASSERT_CONTAINS(browser.texts("#alarms .detail"), incident);
        browser.click("#slow button");
        browser.await("#slow .story span", "observations");
        ASSERT_CONTAINS(browser.texts("#slow .story span"),
                        "|stack in 7 of 8 observations: " + markup + " < main|");
        ASSERT_TEXT(browser.evaluate("document.images.length"), "0");
    }
}

TEST(names_stay_text) {
    const std::string markup = "<!--<script><img src=x onerror=console.error(1)>'&amp;";
    const std::string closing = "</script><!-- data -->\"\\";
    FakeRun run(markup, 7);
    const std::string first = run.after(1);
    run.calls(markup, 1, second).calls("line\nend\xe2\x80\xa8", 1, 5).calls("__proto__", 1, 0);
    run.snapshot.timers[0].slowest = {{closing, second}};
    run.snapshot.open = {{markup, closing, 9, second, true}};
    Browser browser;
    browser.open(exported(first + run.after(1)));
    browser.click("#icicle button");
    browser.click("#flat");
    ASSERT_TEXT(browser.texts(table_paths), markup + "|line\\nend\\u2028|__proto__");
    ASSERT_TEXT(browser.texts("#name"), markup);
    ASSERT_TEXT(browser.texts("#slowest td.words"), closing);
    ASSERT_TEXT(browser.evaluate("[document.images.length, document.scripts.length]"), "0,2");
}
