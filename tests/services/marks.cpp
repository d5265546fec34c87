// Where a service hung, died and started, on the plots of the page and of top.
#include "live/browser.hpp"
#include "live/scene.hpp"
#include "live/tmux.hpp"
#include "services/stage.hpp"

using namespace test;

namespace {

constexpr int64_t start_sec = 1700000400;

std::string in_published() {
    return "log=none; publish=" + publish_directory();
}

// The daemon is healthy for that long, but for its last four minutes. In those it slows down, hangs
// for 30 s and is killed. It is back 5 s later, and runs for a minute.
void degrade_and_crash_after(int64_t seconds) {
    std::string script = "freeze at " + std::to_string(start_sec) + " tick";
    for (int64_t left = seconds; left > 600; left -= 600)
        script += " skip 600 calls 600 1000 tick";
    script += " live 36 1000";
    for (int step = 1; step <= 21; step++)
        script += " live 1 " + std::to_string(1000 + 1000 * step * step);
    act(script + " begin hung live 3 500000 crash", in_published());
    act("freeze at " + std::to_string(start_sec + seconds + 5) + " tick live 6 1000",
        in_published());
}

void expect_the_crash_to_be_legible(Browser &browser) {
    browser.await("#percentiles .caption", "^steps of 10 min\\|steps of 10 s$");
    browser.await("#percentiles svg .mark", "^started\\|stuck\\|crashed$");
    ASSERT_TEXT(browser.texts("#self-time svg .mark"), "started|stuck|crashed");
    // The last 24 steps before the crash must each be 5 pixels wide, and the hang must cover three.
    ASSERT_TEXT(browser.evaluate(R"((() => {
        const box = (kind) => document.querySelector(`#percentiles .${kind} rect`).getBBox();
        const ends = [...document.querySelector("#percentiles .line").getAttribute("d")
            .matchAll(/H([0-9.]+)/g)].map((end) => Number(end[1]))
            .filter((x) => x < box("crashed").x + 0.1).slice(-25);
        return [ends.slice(1).filter((x, i) => x - ends[i] >= 5).length,
                ends.filter((x) => x > box("stuck").x + 0.1).length,
                box("started").x > box("crashed").x];
    })())"),
                "24,3,true");
}

} // namespace

TEST(the_last_minutes_of_a_long_life_have_room_and_marks_in_an_export_and_on_the_page) {
    Browser browser;
    for (const int64_t hours : {3, 28}) {
        degrade_and_crash_after(hours * 3600);
        printed({"export", "--format=html", "-o", "page.html", publish_directory()});
        browser.open("file://" + scratch_directory() + "/page.html");
        expect_the_crash_to_be_legible(browser);
        // Six steps back from the end is the hang's last.
        browser.type("#percentiles svg", "\uE012\uE012\uE012\uE012\uE012\uE012");
        browser.await("#percentiles .legend .mark",
                      "^stuck for 30.0 s: job \"hung\"[^|]*\\|pid [0-9]+ crashed$");

        const Server server;
        browser.open(server.url + "/#service=actor&window=24h");
        expect_the_crash_to_be_legible(browser);
        browser.open("about:blank");
        output_of({"rm", "-r", publish_directory()});
    }
}

TEST(top_marks_the_hang_the_crash_and_the_restart_under_its_trends) {
    degrade_and_crash_after(600);
    Tmux top("--since 5m " + publish_directory());
    top.await("\ncall [^\n]*▇▇▇▁▁▁▁▁▁\n([^\n]*\n)? +\\^ started  ! stuck  X crashed +!!!X\\^\n");
}
