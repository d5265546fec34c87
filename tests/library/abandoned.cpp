// The last line of a call that never ends.
#include "library/fixture.hpp"
#include "library/watched.h"
#include "support/files.hpp"
#include "support/process.hpp"

#include <csetjmp>
#include <fcntl.h>
#include <unistd.h>

using namespace test;

namespace {

// Takes the lines, and gives the start of each, such as "Abandoned call in a: usec=5;".
std::string take_starts_of_lines() {
    std::string starts;
    for (const LogLine &line : take_lines())
        starts += line.text.substr(0, line.text.find(" began=")) + ";";
    return starts;
}

// Begins a scope that no unwinding will end.
void leave_open(const char *name, uint64_t limit_ns = 0) {
    latmet_scope_begin_(latmet_get_site(name), limit_ns);
}

jmp_buf out_of_scopes;

[[gnu::noinline]] void fail_inside_scopes(uint64_t ns) {
    LATMET_SCOPE_LIMIT("query", 250 * ms);
    latmet_scope_label("select 1");
    LATMET_SCOPE("plan");
    advance(ns);
    longjmp(out_of_scopes, 1);
}

[[gnu::noinline]] void survive_failure(uint64_t ns) {
    if (setjmp(out_of_scopes) == 0)
        fail_inside_scopes(ns);
}

// Gives what a process writes to standard error when it calls `exit` after `work`.
std::string last_words(const std::string &settings, void (*work)()) {
    const pid_t child = fork();
    if (child == 0) {
        dup2(open("stderr.txt", O_WRONLY | O_CREAT | O_TRUNC, 0600), STDERR_FILENO);
        use_fake_clock();
        configure("log=stderr;" + settings);
        work();
        exit(0);
    }
    ck_assert_int_eq(wait_for_child(child), 0);
    return output_of({"sed", "s/ began=[^ ]* thread=[0-9]*//", "stderr.txt"});
}

void be_in_query() {
    leave_open("query", 250 * ms);
    advance(1500 * ms);
}

} // namespace

TEST(a_stuck_timer_that_is_started_again_gets_a_last_line_and_is_not_counted) {
    use_fake_clock_and_log("restarted:limit=off");
    restarts(
        [] {
            static int round;
            advance(++round == 1 ? 11 * sec : 2 * sec);
            latmet_tick();
            advance(1 * sec);
        },
        [] {});
    ASSERT_TEXT(take_starts_of_lines(), "Still running in restarts: usec=11000000;"
                                        "Abandoned call in restarts: usec=12000000;");
    ck_assert_uint_eq(Snapshot().totals("restarted").count, 1);
    ck_assert(Snapshot().find("restarts") == nullptr);
}

TEST(a_classic_timer_is_held_to_the_limit_with_which_it_last_ended) {
    use_fake_clock_and_log("restarted:limit=5ms; never_ends:limit=5ms");
    restarts([] { advance(1 * ms); }, [] {});
    restarts([] { advance(5 * ms); }, [] {});
    expect_no_line();
    returns_early([] { advance(7 * ms); }, [] {});
    ASSERT_TEXT(take_starts_of_lines(), "Abandoned call in never_ends: usec=7000;");
    restarts([] { advance(6 * ms); }, [] {});
    ASSERT_TEXT(take_starts_of_lines(),
                "Abandoned call in restarts: usec=6000;Abandoned call in restarts: usec=6000;"
                "Warning: Note very large processing time from restarted: usec=6000;");
}

TEST(a_latency_timer_that_is_started_again_past_its_limit_gets_a_last_line) {
    use_fake_clock_and_log("limit=5ms; interval=off");
    for (const uint64_t ns : {6 * ms, 5 * ms, 0 * ms}) {
        DECL_LATENCY_TIMER;
        START_LATENCY_TIMER();
        advance(ns);
    }
    const std::string lines = take_starts_of_lines();
    ck_assert(lines.starts_with("Abandoned call in "));
    ASSERT_TEXT(lines.substr(lines.find(": usec=")), ": usec=6000;");
}

TEST(a_scope_that_is_jumped_out_of_gets_a_last_line_only_past_a_limit_that_it_was_given) {
    use_fake_clock_and_log("request:limit=off");
    for (const uint64_t ns : {250 * ms, 5 * sec}) {
        LATMET_SCOPE("request");
        latmet_scope_trace("4bf92f3577b34da6a3ce929d0e0e4736");
        survive_failure(ns);
    }
    const std::vector<LogLine> lines = take_lines();
    ck_assert_uint_eq(lines.size(), 1);
    ck_assert_int_eq(lines[0].priority, LOG_WARNING);
    ASSERT_TEXT(lines[0].whole(),
                "Abandoned call in request/query: usec=5000000 began=TIME thread=" +
                    std::to_string(getpid()) +
                    " label=\"select 1\" trace_id=4bf92f3577b34da6a3ce929d0e0e4736");
    ASSERT_TEXT(Snapshot().paths(), "request");
}

TEST(idle_time_does_not_put_an_abandoned_call_past_its_limit) {
    use_fake_clock_and_log("plan:idle=on");
    survive_failure(1 * sec);
    LATMET_SCOPE("next");
    ck_assert_uint_eq(Snapshot().open.size, 1);
    expect_no_line();
}

TEST(the_next_scope_after_a_jump_writes_the_last_line) {
    use_fake_clock_and_log();
    survive_failure(1 * sec);
    LATMET_SCOPE("next");
    ASSERT_TEXT(take_starts_of_lines(), "Abandoned call in query: usec=1000000;");
}

TEST(a_thread_that_exits_abandons_its_scopes_but_not_its_spans) {
    use_fake_clock_and_log("limit=1ms");
    latmet_span span;
    std::thread([&] {
        span = LATMET_BEGIN("span");
        leave_open("work");
        advance(2 * ms);
    }).join();
    // The logger might have used that thread's thread_local objects.
    ASSERT_TEXT(take_starts_of_lines(), "");
    latmet_tick();
    ASSERT_TEXT(take_starts_of_lines(), "Abandoned call in work: usec=2000;");
    latmet_cancel(&span);
}

TEST(last_lines_obey_the_rate_limit_unless_they_follow_a_stuck_line) {
    use_fake_clock_and_log("burst=1; work:limit=1ms");
    on_threads(1, [] {
        leave_open("hang");
        advance(10 * sec);
        latmet_tick();
    });
    for (int round = 0; round < 3; round++) {
        on_threads(1, [] {
            leave_open("work");
            advance(2 * ms);
        });
    }
    tick_at(60);
    ASSERT_TEXT(take_starts_of_lines(),
                "Still running in hang: usec=10000000;Abandoned call in hang: usec=10000000;"
                "Abandoned call in work: usec=2000;"
                "Suppressed 2 slow calls from work: worst_usec=2000;");
}

TEST(a_process_that_exits_gives_each_call_past_its_limit_one_last_line) {
    const std::string line = "Abandoned call in query: usec=1500000\n";
    ASSERT_TEXT(last_words("", be_in_query), line);
    // A logger makes the exit write its last lines in two stages.
    ASSERT_TEXT(last_words("",
                           [] {
                               latmet_set_logger(
                                   [](int, const char *text, void *) {
                                       fprintf(stderr, "logger: %s\n", text);
                                   },
                                   nullptr);
                               be_in_query();
                           }),
                "logger: " + line);
    ASSERT_TEXT(last_words("",
                           [] {
                               latmet_span earlier = LATMET_BEGIN("query");
                               latmet_end_limit(&earlier, 250 * ms);
                               on_threads(1, [] { LATMET_BEGIN("query"); });
                               advance(1500 * ms);
                           }),
                line);
    ASSERT_CONTAINS(last_words("lines=json", be_in_query),
                    R"("priority":4,"event":"abandoned","path":"query","usec":1500000,)");
}

TEST(some_settings_leave_an_abandoned_call_no_line) {
    for (const char *settings : {"stuck=off", "query:stuck=off", "query:idle=on", "burst=0",
                                 "limit=off", "limit=2s", "enabled=off"})
        ASSERT_LACKS(last_words(settings, be_in_query), "Abandoned");
}

TEST(a_program_with_no_limits_exits_in_silence_and_without_reading_its_clock) {
    ASSERT_TEXT(last_words("",
                           [] {
                               leave_open("main");
                               LATMET_BEGIN("connection");
                               static bool is_exiting;
                               const auto clock = [](void *) {
                                   if (is_exiting)
                                       _exit(1);
                                   return 3600 * sec;
                               };
                               latmet_set_clock(clock, nullptr);
                               is_exiting = true;
                           }),
                "");
}

TEST(a_fork_child_that_times_nothing_does_not_abandon_its_parents_call) {
    ASSERT_TEXT(last_words("",
                           [] {
                               be_in_query();
                               const pid_t helper = fork();
                               if (helper == 0)
                                   exit(0);
                               _exit(wait_for_child(helper));
                           }),
                "");
}
