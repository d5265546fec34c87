// The page in a real browser. Each test also fails on an error in the console.
#include "live/browser.hpp"
#include "live/scene.hpp"
#include "support/files.hpp"
#include "support/runner.hpp"

#include <csignal>

using namespace test;
using latmet::millisecond;
using latmet::second;

namespace {

constexpr const char *table_paths = "#timers td.path";
constexpr const char *box_names = "#icicle b";

std::string exported(const std::string &recording) {
    output_of({LATMET_TOOL, "export", "--format", "html", "-o", "page.html", "-"}, recording);
    return "file://" + scratch_directory() + "/page.html";
}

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
    run.snapshot.slow_calls = {{"journal/fsync", "", 9, 500 * millisecond, run.snapshot.time_ms}};
    run.snapshot.counters = {{"hits", 1234}};
    return lines + run.after(1);
}

std::string key(const std::string &name) {
    return "[data-key='" + name + "']";
}

// In whole percent of the chart.
std::string box_widths(Browser &browser) {
    return browser.evaluate(
        "[...document.querySelectorAll('#icicle button')].map((box) =>"
        " Math.floor(0.1 + 100 * box.offsetWidth / box.parentNode.offsetWidth))");
}

void await_texts(Browser &browser, const std::string &selector, const std::string &pattern) {
    await_match([&] { return browser.texts(selector); }, pattern);
}

} // namespace

TEST(the_table_sorts_flattens_and_filters) {
    Browser browser;
    browser.open(exported(recording()));
    ASSERT_TEXT(browser.texts(table_paths), "request|db|cache|journal|fsync");
    ASSERT_TEXT(browser.texts("#timers tbody tr:nth-child(2) td"),
                "db|200|3.00 s|3.00 s|50.0%|15.0 ms|15.0 ms|15.0 ms|15.0 ms|15.0 ms|15.0 ms|0|0");
    browser.click(key("sort count"));
    ASSERT_TEXT(browser.texts(table_paths), "request|cache|db|journal|fsync");
    // The row that has no count stays last.
    browser.click(key("sort count"));
    ASSERT_TEXT(browser.texts(table_paths), "request|db|cache|journal|fsync");
    browser.click("#flat");
    browser.click(key("sort p99"));
    ASSERT_TEXT(browser.texts(table_paths), "journal/fsync|request|request/db|request/cache");
    browser.type("#filter", "DB");
    ASSERT_TEXT(browser.texts(table_paths), "request/db");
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
    ASSERT_TEXT(browser.texts("#distribution h2, #distribution title"),
                "Distribution request/db|14.1 ms to 15.8 ms: 200");
    ASSERT_CONTAINS(browser.texts("#percentiles title"),
                    "10:00:01 to 10:00:02: p50 15.0 ms, p90 15.0 ms, p99 15.0 ms|");
    ASSERT_CONTAINS(browser.texts("#self-time title"),
                    "10:00:01 to 10:00:02: request/db 1.50 s, journal/fsync 1.00 s, ");
    ASSERT_TEXT(browser.texts("#slowest td"), "SELECT 1|15.0 ms");
    ASSERT_TEXT(browser.texts("#open td"), "request get a|9|12.0 s");
    ASSERT_TEXT(browser.texts("#slow td"), "journal/fsync|10:00:03|500 ms");
    ASSERT_TEXT(browser.texts("#counters td"), "hits|1,234");
    ASSERT_TEXT(browser.texts(".notice"), "Stuck for 12.0 s: request \"get a\", thread 9");
}

TEST(the_page_fits_a_phone_and_loads_nothing_else) {
    Browser browser;
    browser.set_width(360);
    browser.open(exported(recording()));
    ASSERT_TEXT(browser.evaluate("document.documentElement.scrollWidth <= 360"), "true");
    ASSERT_TEXT(browser.evaluate("performance.getEntriesByType('resource').length"), "0");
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

TEST(a_snapshot_with_no_timer_and_one_with_ten_thousand_both_draw) {
    Browser browser;
    FakeRun run("d", 7);
    browser.open(exported(run.after(1)));
    ASSERT_TEXT(browser.texts("#timers .empty"), "No timer has run.");
    run.snapshot.timers.resize(10000, run.calls("row", 1, second).snapshot.timers[0]);
    for (size_t i = 0; i < run.snapshot.timers.size(); i++)
        run.snapshot.timers[i].path += std::to_string(i);
    browser.open(exported(run.after(1)));
    ASSERT_TEXT(browser.texts("#timers .empty"), "9,500 more: sort or filter.");
    browser.type("#filter", "9999");
    ASSERT_TEXT(browser.texts(table_paths), "row9999");
}

TEST(the_served_page_refreshes_itself_and_keeps_what_was_chosen) {
    Server server;
    Browser browser;
    browser.open(server.url + "/");
    ASSERT_CONTAINS(browser.texts(".notice"), "No daemon is publishing");
    const Daemon other("zeta", {"rpc", "2000", "7"});
    const Daemon daemon("stuck=off; lock:stuck=100ms");
    await_texts(browser, "#daemon option", "^exampled\\|zeta$");
    browser.click("#flat");
    const Process client({DRIVE, "socket", "wedge"});
    await_texts(browser, ".notice", "^Stuck for [0-9.]+ m?s: request/lock \"accounts table\"");
    ASSERT_CONTAINS(browser.texts(table_paths), "request/get");
    await_texts(browser, "#self-time:not([hidden]) h2", "Self time");
    browser.click("#daemon option:last-child");
    ASSERT_TEXT(browser.texts(table_paths), "rpc");
    ASSERT_TEXT(browser.take_complaints(), "");

    server.stop(SIGTERM);
    await_texts(browser, ".notice", "The server does not answer");
    ASSERT_TEXT(browser.texts(table_paths), "rpc");
    browser.open("about:blank");
    ASSERT_CONTAINS(browser.take_complaints(), "net::ERR_");
}
