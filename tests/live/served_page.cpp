// The served page in a real browser, through whole incidents of live daemons.
#include "live/pages.hpp"
#include "support/runner.hpp"

#include <csignal>
#include <optional>

using namespace test;

namespace {

const std::string a_time = "20[-0-9]+T[0-9:.]+Z";

} // namespace

TEST(a_hang_in_any_service_shows_from_another_and_leads_to_its_slow_call) {
    Server server;
    Browser browser;
    browser.open(server.url + "/");
    ASSERT_CONTAINS(browser.texts(".notice"), "Nothing is publishing");
    const Daemon calm("calm", {"put", "2000", "7"});
    const ConvoyDaemon busy("busy");
    browser.await("#services td", "busy\\|live\\|[0-9.]+\\|[^|]*s[^|]*\\|");
    browser.await("#services td", "calm\\|live\\|");
    browser.click(key("calm") + " a");
    browser.await("#timers .name", "^put$");

    // The page goes on refreshing while the filter has the focus or text is selected, and keeps
    // both.
    browser.type("#filter", "pu");
    browser.evaluate("document.getElementById('filter').select()");
    kill(busy.pid(), SIGUSR1);
    const std::string hang = "^stuck busy for [0-9.]+ m?s: holder \"nightly\" on thread[^|]*"
                             "sleeping in read on pipe[^|]*30 threads behind it";
    browser.await(".alarm", hang);
    ASSERT_TEXT(browser.evaluate("[document.activeElement.id, getSelection(), document.title]"),
                "filter,pu,(stuck) calm - latmet");
    browser.evaluate("document.querySelector('.alarm a').focus()");
    browser.evaluate(
        "getSelection().selectAllChildren(document.querySelectorAll('.alarm bdi')[1])");
    const std::string before = browser.texts(".alarm");
    ck_assert(eventually([&] { return browser.texts(".alarm") != before; }));
    ASSERT_TEXT(browser.evaluate("[document.activeElement.text, getSelection()]"), "busy,holder");

    browser.click(".alarm a");
    browser.await("#timers tr.bad .name", "holder");
    kill(busy.pid(), SIGUSR2);
    browser.await(".alarm", "^$");
    browser.await("#slow button", "holder \"nightly\" " + a_time + ", [0-9.]+ m?s ago");
    browser.evaluate("[...document.querySelectorAll('#slow button')]"
                     ".find((call) => call.textContent.startsWith('holder')).click()");
    browser.await(".story span", "^on thread [0-9]+");
    ASSERT_TEXT(browser.take_complaints(), "");

    server.stop(SIGTERM);
    browser.await(".notice", "The server does not answer. These are the figures of 20");
    ASSERT_CONTAINS(browser.texts("#timers .name"), "lock_wait");
    browser.open("about:blank");
    ASSERT_CONTAINS(browser.take_complaints(), "net::ERR_");
}

TEST(the_page_stays_with_a_daemon_that_stops_dies_restarts_and_exits) {
    std::optional<ConvoyDaemon> daemon(std::in_place, "d");
    const Server server;
    Browser browser;
    browser.open(server.url + "/");
    const auto await_state = [&](const std::string &alarms) {
        browser.await("#name, #alarms > *", "^d" + alarms + "$");
        ASSERT_CONTAINS(browser.texts("#timers .name"), "lock_wait");
    };
    browser.await("#timers .name", "lock_wait");
    browser.click(key("window 1h"));
    const Daemon other("another", {"put", "2000", "7"});
    const std::string at_a_time = " [^|]*" + a_time + "[^|]*";
    kill(daemon->pid(), SIGSTOP);
    await_state("\\|stopped" + at_a_time);
    daemon->stop(SIGKILL);
    await_state("\\|dead" + at_a_time);
    ASSERT_CONTAINS(output_of({LATMET_TOOL, "export", "--format=html", publish_directory() + "/d"}),
                    R"("kind":"dead")");
    daemon.emplace("d");
    const std::string crashed = "\\|crashed" + at_a_time;
    await_state(crashed);
    daemon->stop(SIGTERM);
    await_state("\\|exited" + at_a_time + crashed);
    browser.click("#all");
    browser.await("#services td:nth-child(2)", "^live\\|exited$");
    browser.open("about:blank");
}

TEST(a_paused_page_and_an_open_slow_call_hold_still) {
    using latmet::millisecond;
    FakeRun run("d", 7);
    run.calls("request", 10, 5 * millisecond).calls("flush", 3, millisecond).add_slow_request();
    publish_snapshot(run.after(10));
    const Server server;
    // Each batch of calls pushes the earlier slow calls out of the snapshot.
    const auto pour_in = [&](const std::string &label) {
        run.snapshot.slow_calls = {{"flush", label, 9, 2 * millisecond, run.snapshot.time_ms, 3}};
        publish_snapshot(run.calls("flush", 100, millisecond).after(10));
        await_match([&] { return fetch(server.url + "/data?service=d&window=all"); }, label);
    };
    const std::string flushes = key("flush") + " td:nth-child(2)";
    Browser browser;
    browser.open(server.url + "/#service=d&window=all");
    browser.await(flushes, "^3$");
    browser.click(key("pause"));
    await_match(
        [&] { return browser.evaluate("performance.getEntriesByType('resource').at(-1).name"); },
        "whole=true");
    const std::string paused = browser.texts("#held, #facts");
    ASSERT_CONTAINS(paused, "Paused. These are the figures of ");

    pour_in("second_batch");
    browser.click(key("row flush"));
    browser.await("#distribution .readout", ": 3 calls");
    browser.click(key("sort path"));
    browser.click("#slow button");
    browser.await(".story span", "^on thread 9 \\(worker\\)");
    ASSERT_TEXT(browser.texts(flushes), "3");
    ASSERT_TEXT(browser.texts("#held, #facts"), paused);

    browser.click(key("pause"));
    pour_in("third_batch");
    browser.await(flushes, "^203$");
    browser.await("#slow h2, #slow button, .story span",
                  "held at .* while one is open\\|request [^|]*\\|on thread 9");
    browser.click("#slow button");
    browser.await("#slow h2, #slow button", "latest first\\|flush \"third_batch\"");

    // Another window needs new figures, so it ends the pause.
    browser.click(key("pause"));
    browser.await("#held", "Paused");
    browser.click(key("window 5m"));
    browser.await("#held, #controls [aria-pressed=true]", "^5m\\|$");
    browser.open("about:blank");
}

TEST(without_its_server_the_page_disables_its_controls_and_calls_nothing_live) {
    const Daemon first("first", {"put", "2000", "7"});
    const Daemon second("second", {"put", "2000", "7"});
    Server server;
    Browser browser;
    browser.open(server.url + "/");
    browser.await("#services .good", "^live\\|live$");
    kill(server.pid(), SIGSTOP);
    browser.click(key("window 5m"));
    browser.await("#services td:nth-child(2), #held",
                  "^The server does not answer[^|]*\\|was live\\|was live$");
    ASSERT_TEXT(browser.texts(".good, a[href], button:enabled"), "");
    ASSERT_TEXT(browser.texts("#controls [aria-pressed=true]"), "1m");
    // The choice takes effect when the server is back.
    kill(server.pid(), SIGCONT);
    browser.await("#held, #controls [aria-pressed=true]:enabled", "^5m\\|$");

    browser.click(key("first") + " a");
    browser.await("#facts", "^live ");
    server.stop(SIGTERM);
    browser.evaluate("document.querySelectorAll('#timers th button')[1].click()");
    browser.await("#facts", "^was live ");
    ASSERT_TEXT(browser.texts("th[aria-sort]"), "total");
    ASSERT_TEXT(browser.texts("a[href], button:enabled, input:enabled"), "");
    ASSERT_TEXT(browser.evaluate("document.getElementById('filter').disabled"), "true");
    browser.open("about:blank");
    ASSERT_CONTAINS(browser.take_complaints(), "net::ERR_");
}
