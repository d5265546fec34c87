// The stages of a span.
#include "latmet/latmet.hpp"
#include "library/fixture.hpp"

#include <unistd.h>

using namespace test;

namespace {

void job_taking(uint64_t queue_ns, uint64_t run_ns) {
    latmet_span job = LATMET_BEGIN("job");
    latmet_span_label(&job, "resize");
    advance(4 * us);
    LATMET_STAGE(&job, "queue");
    advance(queue_ns);
    LATMET_STAGE(&job, "run");
    advance(run_ns);
    latmet_end_limit(&job, 250 * ms);
}

std::string stuck_job(uint64_t seconds, const std::string &stage) {
    return "Still running in job: usec=" + std::to_string(seconds * 1000000) +
           " began=TIME thread=" + std::to_string(gettid()) + " stage=\"" + stage + '"';
}

} // namespace

TEST(stages_are_rows_and_the_steps_of_that_very_span) {
    use_fake_clock_and_log();
    for (int i = 0; i < 100; i++)
        job_taking(1 * us, 2 * us);
    job_taking(218 * ms, 100 * ms);
    expect_line(
        LOG_WARNING,
        warning("job", 318004, " label=\"resize\" self_usec=4 steps=\"queue=218000 run=100000\""));
    const Snapshot snapshot;
    ASSERT_TEXT(snapshot.paths(), "job job/queue job/run");
    ASSERT_SUM(snapshot.totals("job").self_ns, 404 * us);
    ASSERT_SUM(snapshot.totals("job/queue").total_ns, 218100 * us);
    ASSERT_SUM(snapshot.totals("job/run").self_ns, 100200 * us);
    ck_assert_uint_eq(snapshot.totals("job/run").count, 101);

    latmet_span plain = LATMET_BEGIN("job");
    advance(2 * sec);
    latmet_end(&plain);
    expect_line(LOG_DEBUG, note("job", 2000000));
}

TEST(any_thread_and_any_copy_changes_the_stage_and_a_name_may_come_again) {
    use_fake_clock_and_log("job:limit=1ms");
    latmet_span job = LATMET_BEGIN("job");
    latmet_span copy = job;
    for (int attempt = 0; attempt < 3; attempt++) {
        LATMET_STAGE(&job, "queue");
        advance(1 * ms);
        on_threads(1, [&] { LATMET_STAGE(&copy, "upstream"); });
        advance(2 * ms);
    }
    latmet_end(&job);
    expect_line(LOG_WARNING,
                warning("job", 9000, " self_usec=0 steps=\"upstream=6000/3 queue=3000/3\""));
    ck_assert_uint_eq(Snapshot().totals("job/queue").count, 3);
}

TEST(a_slow_stage_is_inside_its_span_and_no_step_of_the_scope_that_ends_it) {
    use_fake_clock_and_log("queue:limit=10ms; worker:limit=1ms");
    {
        LATMET_SCOPE("worker");
        latmet_scope_label("another request");
        job_taking(300 * ms, 0);
    }
    expect_line(LOG_WARNING, warning("job/queue", 300000, " in=\"resize\""));
    ASSERT_CONTAINS(take_lines().at(1).text, "steps=\"job=300004\"");
    const Snapshot snapshot;
    ck_assert_uint_eq(snapshot.slow_calls[0].parent, snapshot.slow_calls[1].id);

    configure("job:labels=off; queue:limit=10ms; job:limit=off");
    job_taking(20 * ms, 0);
    expect_line(LOG_WARNING, warning("job/queue", 20000));
}

TEST(a_slow_stage_has_the_trace_of_its_span) {
    use_fake_clock_and_log("queue:limit=10ms");
    const std::string trace(32, 'a');
    latmet_span job = LATMET_BEGIN("job");
    latmet_span_trace(&job, trace.c_str());
    LATMET_STAGE(&job, "queue");
    advance(20 * ms);
    latmet_end(&job);
    expect_line(LOG_WARNING, warning("job/queue", 20000, " trace_id=" + trace));
}

TEST(a_full_pool_shows_as_open_calls_in_the_stage_queue) {
    use_fake_clock_and_log("burst=1");
    std::vector<latmet_span> jobs(120);
    for (latmet_span &job : jobs) {
        job = LATMET_BEGIN("job");
        LATMET_STAGE(&job, "queue");
    }
    set_time(1 * sec);
    for (size_t i = 58; i < 120; i++)
        LATMET_STAGE(&jobs[i], "run");
    tick_at(10);
    expect_line(LOG_WARNING, stuck_job(10, "queue"));
    const Snapshot snapshot;
    ck_assert_uint_eq(snapshot.timer("job/queue").open_count, 58);
    ck_assert_uint_eq(snapshot.timer("job/run").open_count, 62);
    ck_assert_uint_eq(snapshot.timer("job/run").oldest_open_ns, 9 * sec);
    ck_assert_uint_eq(snapshot.open.size, 120);
    size_t queued = 0;
    for (const latmet::stats::OpenCall &call : snapshot.open)
        queued += call.stage == "queue" ? 1U : 0U;
    ck_assert_uint_eq(queued, 58);
    ck_assert(exported(LATMET_TEXT).find("younger") == std::string::npos);
    for (int i = 0; i < 900; i++) {
        latmet_span job = LATMET_BEGIN("job");
        LATMET_STAGE(&job, "queue");
    }
    ASSERT_CONTAINS(exported(LATMET_TEXT), "  and 20 younger\n");
    configure("log=none");
}

TEST(time_in_a_stage_with_stuck_off_does_not_make_its_span_stuck) {
    use_fake_clock_and_log("limit=off; poll:stuck=off");
    latmet_span job = LATMET_BEGIN("job");
    LATMET_STAGE(&job, "poll");
    tick_at(60);
    LATMET_STAGE(&job, "reply");
    tick_at(69);
    expect_no_line();
    tick_at(70);
    expect_line(LOG_WARNING, stuck_job(70, "reply"));
    latmet_end(&job);
}

TEST(a_cancelled_span_keeps_its_ended_stages_and_a_stale_copy_begins_none) {
    use_fake_clock_and_log("skipped:enabled=off; off:enabled=off");
    latmet_span job = LATMET_BEGIN("job");
    latmet_span stale = job;
    LATMET_STAGE(&job, "queue");
    LATMET_STAGE(&job, "run");
    latmet_cancel(&job);
    latmet_span next = LATMET_BEGIN("next");
    latmet_span off = LATMET_BEGIN("off");
    latmet_span zeroed{};
    for (latmet_span *span : {&job, &stale, &off, &zeroed})
        LATMET_STAGE(span, "queue");
    ASSERT_TEXT(str(Snapshot().open[0].stage), "");
    LATMET_STAGE(&next, "skipped");
    advance(1 * ms);
    latmet_end(&next);
    latmet_span_stage(&next, nullptr);
    const Snapshot snapshot;
    ASSERT_TEXT(snapshot.paths(), "job/queue next");
    ck_assert_uint_eq(snapshot.totals("job/queue").count, 1);
    ASSERT_SUM(snapshot.totals("next").self_ns, 1 * ms);
    ck_assert_uint_eq(snapshot.health.misuse, 1);
}

TEST(past_31_names_a_stage_has_its_row_and_shares_a_step) {
    use_fake_clock_and_log("job:limit=1us");
    latmet_span job = LATMET_BEGIN("job");
    for (int i = 1; i <= 40; i++) {
        LATMET_STAGE(&job, std::to_string(i));
        advance(i == 31 ? 5 * us : 1 * us);
    }
    latmet_end(&job);
    ASSERT_CONTAINS(take_lines().at(0).text, "self_usec=0 steps=\"(other)=9/9 31=5 1=1 2=1 ");
    ASSERT_SUM(Snapshot().totals("job/40").total_ns, 1 * us);
}

TEST(stages_that_race_with_each_other_and_with_the_end_lose_no_time) {
    configure("limit=off");
    constexpr uint64_t count = 3000;
    std::vector<latmet_span> spans(count);
    for (latmet_span &span : spans) {
        span = LATMET_BEGIN("job");
        LATMET_STAGE(&span, "queue");
    }
    on_threads(3, [&] {
        for (latmet_span copy : spans) {
            LATMET_STAGE(&copy, "run");
            latmet_end(&copy);
        }
    });
    const Snapshot snapshot;
    const latmet::stats::Totals &job = snapshot.totals("job");
    ck_assert_uint_eq(job.count, count);
    ck_assert_uint_eq(snapshot.totals("job/queue").count, count);
    ASSERT_SUM(job.total_ns - job.self_ns, snapshot.totals("job/queue").total_ns.saturated() +
                                               snapshot.totals("job/run").total_ns.saturated());
}

TEST(a_cpp_span_has_stages) {
    use_fake_clock_and_log();
    {
        latmet::Span job("job", std::chrono::milliseconds(1));
        LATMET_STAGE(&job, "queue");
        advance(3 * ms);
        latmet::Span moved(std::move(job));
        moved.stage(std::string("run"));
        advance(2 * ms);
        moved.stage("reply");
        advance(1 * ms);
    }
    expect_line(LOG_WARNING,
                warning("job", 6000, " self_usec=0 steps=\"queue=3000 run=2000 reply=1000\""));
}
