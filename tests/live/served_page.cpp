// The served page in a real browser, through whole incidents of live daemons.
#include "live/browser.hpp"
#include "live/scene.hpp"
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
    browser.await("#services td", "^busy\\|live\\|[0-9.]+\\|[^|]*s[^|]*\\|.*calm\\|live\\|");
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
    const Daemon other("another", {"put", "2000", "7"});
    const std::string at_a_time = " [^|]*" + a_time + "[^|]*";
    kill(daemon->pid(), SIGSTOP);
    await_state("\\|stopped" + at_a_time);
    daemon->stop(SIGKILL);
    await_state("\\|dead" + at_a_time);
    ASSERT_CONTAINS(output_of({LATMET_TOOL, "export", "--format=html", publish_directory() + "/d"}),
                    R"("kind":"dead")");
    daemon.emplace("d");
    await_state("");
    daemon->stop(SIGTERM);
    await_state("\\|exited" + at_a_time);
    browser.click("#all");
    browser.await("#services td:nth-child(2)", "^live\\|exited$");
    browser.open("about:blank");
}
