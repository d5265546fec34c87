// The page's table and lists in a real browser: filters, long lists, printing and digits.
#include "live/pages.hpp"
#include "support/runner.hpp"

#include <algorithm>

using namespace test;
using latmet::millisecond;
using latmet::second;

namespace {

std::string count_of(Browser &browser, const std::string &selector) {
    return browser.evaluate("document.querySelectorAll('" + selector + "').length");
}

// 300 rows below `jobs`, as many counters, and 15 incidents.
std::string crowded_snapshot() {
    FakeRun run("d", 7);
    for (uint64_t i = 0; i < 300; i++) {
        run.calls("job" + std::to_string(i), 1 + i, (1000 - 3 * i) * millisecond);
        run.snapshot.counters.push_back({"counter" + std::to_string(i), 7});
    }
    for (uint64_t i = 0; i < 15; i++)
        run.stuck("job" + std::to_string(i), 1 + i, (40 - i) * second);
    return run.after(100);
}

} // namespace

TEST(every_list_follows_the_filter_in_any_script_and_an_empty_one_says_why) {
    FakeRun run("d", 7);
    run.calls("request", 9, second).calls("Запрос", 1, second).calls("οδος", 1, second);
    run.calls("db/table_lock", 1, second);
    run.snapshot.timers[1].slowest = {{"первый", second}};
    run.stuck("request", 8, 13 * second).stack = {"read", "main"};
    run.stuck("Запрос", 9, 12 * second).stack = {"read", "main"};
    run.add_slow_request();
    run.snapshot.counters = {{"hits", 1}, {"ЗАПРОСЫ", 2}};
    const BothPages pages(run.after(100));
    Browser browser;
    for (const std::string &url : pages.urls) {
        browser.open(url);
        browser.await(table_paths, "table_lock");
        browser.click(key("row db"));
        browser.await("#distribution, #slowest",
                      "^Distribution dbThis row is a group.*\\|.*is a group");
        browser.open("about:blank");
        browser.open(url);
        retype_filter(browser, "запрос");
        browser.await("#timers .name, #slow .empty, td.words",
                      "^Запрос\\|No slow call has \"запрос\" in its path.\\|Запрос on thread 9, "
                      "stuckstack of 2 threads: read < main\\|первый\\|ЗАПРОСЫ$");
        retype_filter(browser, "ΟΔΟΣ");
        browser.await(table_paths, "^οδος$");
        // A slow call passes if a call inside it does.
        retype_filter(browser, "RENDER");
        browser.await("#timers .empty, #slow button, #counters .empty",
                      "^No timer has \"RENDER\"[^|]*\\|request [^|]*\\|No counter has");
        retype_filter(browser, "*LOCK");
        browser.await("#timers .empty", "^No timer matches \"\\*LOCK\". A glob .* the same case");
    }
}

TEST(open_and_slow_calls_show_their_trace_their_stage_and_their_holders) {
    FakeRun run("d", 7);
    run.calls("request", 9, second).stuck("request", 8, 13 * second).stage = "upstream";
    run.add_slow_request();
    const auto put_behind_readers = [](auto &call) {
        call.trace_id = "4bf92f3577b34da6a3ce929d0e0e4736";
        call.holder = 21;
        call.holder_pid = 20;
        call.holder_in = "scan";
        call.holder_label = "<b>all</b>";
        call.holders = 3;
    };
    put_behind_readers(run.snapshot.open[0]);
    std::ranges::for_each(run.snapshot.slow_calls, put_behind_readers);
    const BothPages pages(run.after(100));
    Browser browser;
    for (const std::string &url : pages.urls) {
        browser.open(url);
        browser.await("#open td.words", "upstream");
        browser.click("#slow button");
        for (const char *list : {"#open td.words", "#slow .story"}) {
            browser.await(list, "trace_id 4bf92f3577b34da6a3ce929d0e0e4736");
            ASSERT_CONTAINS(browser.texts(list),
                            "behind thread 21 of pid 20 in scan \"<b>all</b>\", one of 3 holders");
        }
    }
}

TEST(long_lists_open_and_print_whole_and_a_new_order_shows_its_top) {
    const BothPages pages(crowded_snapshot());
    Browser browser;
    for (const std::string &url : pages.urls) {
        browser.open(url);
        // The server also finds that the made-up daemon is dead.
        const unsigned alarms = url.starts_with("file:") ? 15 : 16;
        browser.await(".more", "^Show " + std::to_string(alarms - 12) + " more\\|Show 172 more$");
        const std::string paper = browser.printed_text();
        ck_assert_uint_eq(matches_in(paper, "\n[\f ]*counter[0-9]+ +7").size(), 300);
        ck_assert_uint_eq(matches_in(paper, "STUCK for").size(), 15);
        ck_assert_uint_eq(matches_in(paper, "job[0-9]+ +[0-9]+ [^\n]* 0 +[01]\n").size(), 300);
        ASSERT_TEXT(count_of(browser, "#alarms .notice"), "12");

        browser.click(key("more alarms"));
        browser.await("#alarms .notice", "job14 ");
        ASSERT_TEXT(count_of(browser, "#alarms .notice"), std::to_string(alarms));
        browser.click(key("more counters"));
        browser.await("#counters tr:nth-child(300)", "^counter");

        const std::string scroll = "document.querySelector('#timers .scroll').scrollTop";
        browser.evaluate(scroll + " = 900");
        ASSERT_TEXT(browser.evaluate(scroll), "900");
        browser.click(key("sort count"));
        browser.await(table_paths, "^job299\\|");
        ASSERT_TEXT(browser.evaluate("[" + scroll + ", document.activeElement.textContent]"),
                    "0,count");
    }
}

TEST(the_page_has_the_same_digits_as_report) {
    // Each of these is at or just under the point at which its last digit rounds up.
    FakeRun run("d", 7);
    std::vector<latmet::tool::LabelledCall> slowest;
    for (uint64_t i = 0; i < 60; i++) {
        const uint64_t ns = 1005 + 10 * i;
        run.calls("tie" + std::to_string(i), 1, ns * 1000);
        run.calls("near" + std::to_string(i), 49, ns * 10)
            .calls("near" + std::to_string(i), 1, ns * 10 - 1);
        slowest.insert(slowest.begin(), {"label", ns * 1000});
    }
    run.calls("main", 400, second);
    run.snapshot.timers.back().failed = {49, 49 * second, {}};
    run.snapshot.timers.back().slowest = slowest;
    const std::string snapshot = run.after(100);
    const BothPages pages(snapshot);
    Browser browser;
    for (const std::string &url : pages.urls) {
        browser.open(url);
        browser.await(table_paths, "^main\\|");
        const std::string columns = browser.evaluate(
            "[...document.querySelectorAll('#timers th')].map((each) => each.textContent)");
        const std::string report = output_of(
            {"tr", "-s", " "},
            output_of({"env", "COLUMNS=300", LATMET_TOOL, "report", "--columns", columns, "-"},
                      snapshot));
        ASSERT_CONTAINS(
            report, browser.evaluate(
                        "[...document.querySelectorAll('#timers tr')].map((line) => [...line.cells]"
                        ".map((cell) => cell.textContent).join(' ')).join('\\n')"));
        ASSERT_CONTAINS(
            report, browser.evaluate("[...document.querySelectorAll('#slowest td:last-child')]"
                                     ".map((cell) => ` ${cell.textContent} label`).join('\\n')"));
        ASSERT_TEXT(count_of(browser, "#slowest td.words"), "60");
    }
}
