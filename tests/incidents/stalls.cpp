// Observations between ticks, and the stack that a slow call gets from them. The clock is replaced,
// and moves only once the monitor has made the observation that was due.
#define LATMET_WATCH_TIMERS
#include "incidents/stage.hpp"
#include "os/clock.hpp"
#include "store/interest.hpp"
#include "store/observations.hpp"

#include <mutex>

using namespace test;

namespace {

// No tick comes during a test.
const std::string no_ticks = "monitor=on; period=3600s; burst=100;";

uint64_t last_observed_ns(const Actor &actor) {
    const latmet::store::ObservationsGuard observations;
    const auto *last = observations.find(static_cast<uint32_t>(std::stoul(actor.id())));
    return last != nullptr ? last->latest.to_ns : 0;
}

void advance_and_observe(const Actor &actor, uint64_t ns) {
    actor.wait_until_blocked();
    advance(ns);
    ck_assert(eventually([&] { return last_observed_ns(actor) == latmet::os::now(); }));
}

// Observes again and again until the first open call has the key.
template <class HasKey>
void observe_until(const Actor &actor, uint64_t interval_ns, HasKey has_key) {
    ck_assert(eventually([&] {
        advance_and_observe(actor, interval_ns);
        const Snapshot snapshot;
        return has_key(snapshot.open[0]);
    }));
}

bool has_stack(const latmet::stats::OpenCall &call) {
    return !call.stack.empty();
}

void watch_stacks(const std::string &settings) {
    skip_unless_system_calls_show();
    skip_if_instrumented("changes the frames");
#if !defined(__x86_64__) && !defined(__aarch64__)
    skip("latmet takes no stacks on this architecture");
#endif
    use_fake_clock(sec);
    watch(no_ticks + settings);
    latmet_tick();
    if (!lines_with({"cannot take stacks"}).empty())
        skip(line_with({"cannot take stacks"}).text);
}

[[gnu::noinline]] void wait_for_directory(Gate &gate) {
    gate.pass();
    asm(""); // so that the call is not a jump, which would leave no frame
}

[[gnu::noinline]] void wait_for_disk(Gate &gate) {
    gate.pass();
    asm("nop"); // and so that the two functions differ, and are not merged
}

[[gnu::noinline]] void save_state(Gate *gate) {
    DEF_TIMERS;
    START_TIMER;
    if (gate != nullptr)
        wait_for_disk(*gate);
    END_TIMER3("state", 50000);
}

[[gnu::noinline]] void save_again(Gate *gate) {
    DEF_TIMERS;
    START_TIMER;
    if (gate != nullptr)
        wait_for_disk(*gate);
    END_TIMER3("state", 50000);
}

[[gnu::noinline]] void load_state(Gate *gate) {
    DEF_TIMERS;
    START_TIMER;
    if (gate != nullptr)
        wait_for_disk(*gate);
    END_TIMER3("load", 50000);
}

} // namespace

TEST(a_stall_shorter_than_the_period_has_its_wait_and_its_holder) {
    skip_unless_system_calls_show();
    use_fake_clock(sec);
    watch(no_ticks + "cause=on");
    std::mutex mutex;
    mutex.lock();
    {
        std::atomic<bool> has_begun = false;
        const Actor waiter("waiter", [&] {
            LATMET_SCOPE_LIMIT("query", 250 * ms);
            has_begun = true;
            const std::lock_guard hold(mutex);
        });
        wait_for(has_begun); // a thread's first scope can block too
        advance_and_observe(waiter, 125 * ms);
        advance(250 * ms);
        mutex.unlock();
    }
    const Line line = line_with({"from query"});
    ASSERT_TEXT(line["syscall"], "futex");
    ck_assert_uint_eq(line.number("holder"), static_cast<uint64_t>(gettid()));
    ASSERT_TEXT(line["holder_name"] + '\n', read_file("/proc/thread-self/comm"));
}

TEST(a_short_stall_of_a_span_in_a_loop_has_its_stack) {
    watch_stacks("commit:loop=on; commit:stack=on; limit=200ms");
    Gate gate;
    {
        const Actor actor("backend", [&] {
            latmet_span commit = LATMET_BEGIN("commit");
            wait_for_disk(gate);
            latmet_end(&commit);
        });
        gate.wait_until_reached();
        for (int i = 0; i < 5; i++)
            advance_and_observe(actor, 50 * ms);
        observe_until(actor, 50 * ms, has_stack);
        gate.open();
    }
    const Line line = line_with({"from commit"});
    ASSERT_TEXT(line["syscall"], "read");
    ASSERT_CONTAINS(line["stack"], "wait_for_disk < ");
    ASSERT_CONTAINS(line["stack_seen"], "/");
}

TEST(the_monitor_polls_only_as_often_as_the_limits_of_explained_rows_need) {
    using latmet::store::polling_interval_ns;
    configure("log=none; query:cause=on");
    { LATMET_SCOPE_LIMIT("other", 60 * ms); }
    ck_assert_uint_eq(polling_interval_ns(), latmet::never);
    { LATMET_SCOPE_LIMIT("query", 250 * ms); }
    ck_assert_uint_eq(polling_interval_ns(), 125 * ms);
    configure("other:cause=on");
    ck_assert_uint_eq(polling_interval_ns(), 30 * ms);
    configure("limit=1ms");
    ck_assert_uint_eq(polling_interval_ns(), 20 * ms);
    configure("limit=off");
    ck_assert_uint_eq(polling_interval_ns(), latmet::never);
}

TEST(a_lock_that_is_passed_on_soon_is_no_deadlock_between_ticks) {
    skip_unless_system_calls_show();
    skip_if_instrumented("objects to an unlock by another thread");
    use_fake_clock(sec);
    watch(no_ticks + "cause=on; limit=50ms");
    pthread_mutex_t semaphore = PTHREAD_MUTEX_INITIALIZER;
    const Actor waiter("waiter", [&] {
        LATMET_SCOPE("wait");
        pthread_mutex_lock(&semaphore);
        pthread_mutex_lock(&semaphore);
    });
    for (int i = 0; i < 3; i++)
        advance_and_observe(waiter, 25 * ms);
    ck_assert(Snapshot().deadlocks.empty());
    pthread_mutex_unlock(&semaphore);
}

TEST(a_slow_call_has_the_stack_that_was_seen_most_often) {
    watch_stacks("stack=on; limit=100ms");
    Gate first;
    Gate second;
    {
        const Actor worker("worker", [&] {
            LATMET_SCOPE("request");
            wait_for_directory(first);
            LATMET_SCOPE("store");
            wait_for_disk(second);
        });
        observe_until(worker, 50 * ms, has_stack);
        for (int i = 0; i < 4; i++)
            advance_and_observe(worker, 50 * ms);
        first.open();
        second.wait_until_reached();
        advance_and_observe(worker, 101 * ms);
        second.open();
    }
    const Line outer = line_with({"from request:", "stack="});
    ASSERT_CONTAINS(outer["stack"], "wait_for_directory < ");
    ck_assert(outer["stack_seen"].starts_with("5/"));
    ck_assert(outer.text.ends_with(" stack=\"" + outer["stack"] + '"'));
    const Line inner = line_with({"from request/store:"});
    ASSERT_LACKS(inner["stack"], "wait_for_directory");
    const Snapshot snapshot;
    ASSERT_TEXT(str(snapshot.slow_calls[1].stack_seen), outer["stack_seen"]);
    ck_assert(outer["stack"].starts_with(str(snapshot.slow_calls[1].stack[0]) + " < "));
}

TEST(a_later_call_does_not_get_the_stack_of_an_earlier_one) {
    watch_stacks("stack=on; limit=100ms");
    Gate gate;
    {
        const Actor worker("worker", [&] {
            {
                LATMET_SCOPE("first");
                wait_for_directory(gate);
            }
            configure("monitor=off");
            LATMET_SCOPE("second");
            advance(200 * ms);
        });
        observe_until(worker, 101 * ms, has_stack);
        gate.open();
    }
    ASSERT_CONTAINS(line_with({"from first"})["stack"], "wait_for_directory");
    ASSERT_LACKS(line_with({"from second"}).text, "stack");
}

TEST(a_holder_in_no_timed_call_lends_its_name_and_stack) {
    watch_stacks("stack=on; limit=100ms");
    std::mutex mutex;
    Gate gate;
    const Actor holder("janitor", [&] {
        const std::lock_guard hold(mutex);
        wait_for_disk(gate);
    });
    gate.wait_until_reached();
    holder.wait_until_blocked();
    const Actor waiter("waiter", [&] {
        LATMET_SCOPE("query");
        const std::lock_guard hold(mutex);
    });
    observe_until(waiter, 10 * sec, [](const auto &call) { return !call.holder_stack.empty(); });
    latmet_tick();
    const Line stuck = line_with({"Still running in query"});
    gate.open();
    for (const Line &line : {stuck, line_with({"from query"})}) {
        ASSERT_TEXT(line["holder_name"], "janitor");
        ASSERT_CONTAINS(line["holder_stack"], "wait_for_disk");
    }
}

TEST(a_classic_timer_is_observed_from_100_ms_until_its_first_end_and_then_by_its_limit) {
    watch_stacks("state:stack=on");
    for (const uint64_t interval_ns : {100 * ms, 25 * ms}) {
        Gate gate;
        const Actor worker("worker", [&] { save_state(&gate); });
        gate.wait_until_reached();
        observe_until(worker, interval_ns, has_stack);
        advance(30 * ms);
        gate.open();
    }
    ck_assert(eventually([] { return lines_with({"from state", "save_state < "}).size() == 2; }));
}

TEST(a_classic_timer_that_last_ended_in_a_row_without_stack_gets_none) {
    watch_stacks("state:stack=on");
    load_state(nullptr);
    save_state(nullptr);
    Gate gate;
    const Actor saver("saver", [&] { save_state(&gate); });
    gate.wait_until_reached();
    observe_until(saver, 25 * ms, has_stack);
    const Actor loader("loader", [&] { load_state(&gate); });
    ck_assert(eventually([] { return Snapshot().open.size == 2; }));
    advance_and_observe(loader, 10 * sec);
    latmet_tick();
    ASSERT_CONTAINS(line_with({"Still running in save_state"})["stack"], "wait_for_disk");
    ASSERT_LACKS(line_with({"Still running in load_state", "syscall=read"}).text, "stack");
    gate.open();
}

TEST(a_second_timer_with_the_same_name_is_known_after_one_ordinary_end) {
    watch_stacks("state:stack=on");
    save_state(nullptr);
    save_state(nullptr);
    Gate gate;
    const Actor worker("worker", [&] {
        save_state(nullptr);
        for (int calls = 0; calls < 2; calls++) {
            save_again(calls == 0 ? nullptr : &gate);
        }
    });
    gate.wait_until_reached();
    advance_and_observe(worker, 25 * ms);
    gate.open();
}

TEST(stacks_without_the_monitor_get_one_line) {
    watch("stack=on; monitor=off");
    configure("limit=1s");
    ASSERT_TEXT(lines_with({}).at(0).text,
                "latmet: there are no stacks: they need the monitor, which is off");
    ck_assert_uint_eq(lines_with({}).size(), 1);
}

TEST(rare_stacks_are_forgotten_but_their_observations_still_count) {
    using latmet::store::StackCounts;
    const auto stack = [](uint32_t name) { return latmet::stacks::Stack{{{name, 0}}, 1}; };
    latmet::os::Scratch memory;
    StackCounts counts;
    ck_assert(counts.reserve(1100, memory.allocator()));
    for (uint32_t i = 1; i <= 1000; i++) {
        counts.add({10, 1, stack(i)});
        if (i % 10 == 0)
            counts.add({i <= 500 ? 10U : 20U, 1, stack(0)});
    }
    ck_assert_uint_le(counts.entries().size, StackCounts::max_entries + 2);
    const StackCounts::Commonest outer = counts.commonest_since(10);
    ck_assert(outer.stack == stack(0));
    ck_assert_uint_eq(outer.seen, 100);
    ck_assert_uint_eq(outer.observations, 1100);
    ck_assert_uint_eq(counts.commonest_since(20).observations, 50);
    ck_assert_uint_eq(counts.commonest_since(21).observations, 0);
}
