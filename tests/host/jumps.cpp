// Scopes that the host leaves without ending them: by longjmp, or by suspending a fiber or a
// coroutine.
#include "host/host.hpp"

#include <coroutine>
#include <csetjmp>
#include <ucontext.h>

using namespace test;

namespace {

sigjmp_buf main_loop;

[[gnu::noinline]] void execute(bool fails) {
    LATMET_SCOPE("execute");
    advance(1 * ms);
    if (fails)
        siglongjmp(main_loop, 1);
}

[[gnu::noinline]] void query(bool fails) {
    LATMET_SCOPE("query");
    execute(fails);
}

void in_a_call(bool fails) {
    if (sigsetjmp(main_loop, 0) == 0)
        query(fails);
}

void in_one_frame(bool fails) {
    if (sigsetjmp(main_loop, 0) == 0) {
        LATMET_SCOPE("query");
        LATMET_SCOPE("execute");
        if (fails)
            siglongjmp(main_loop, 1);
    }
}

void expect_one_line_about_spans() {
    ck_assert_uint_gt(Snapshot().health.misuse, 10);
    const std::vector<LogLine> lines = take_lines();
    ck_assert_uint_eq(lines.size(), 1);
    ASSERT_CONTAINS(lines[0].text, "use a span");
}

struct Task {
    struct promise_type {
        Task get_return_object() {
            return {std::coroutine_handle<promise_type>::from_promise(*this)};
        }
        static std::suspend_always initial_suspend() { return {}; }
        static std::suspend_always final_suspend() noexcept { return {}; }
        static void unhandled_exception() {}
        static void return_void() {}
    };
    std::coroutine_handle<promise_type> handle;
};

Task serve(bool suspends_inside) {
    for (;;) {
        {
            LATMET_SCOPE("request");
            execute(false);
            if (suspends_inside)
                co_await std::suspend_always();
        }
        co_await std::suspend_always();
    }
}

void take_turns(bool suspends_inside) {
    const Task tasks[] = {serve(suspends_inside), serve(suspends_inside), serve(suspends_inside)};
    for (size_t turn = 0; turn < 120; turn++)
        tasks[turn % 3].handle.resume();
    for (const Task &task : tasks)
        task.handle.destroy();
}

ucontext_t scheduler;

class Fiber {
public:
    Fiber(void (*body)(), void *stack, size_t size) {
        getcontext(&context_);
        context_.uc_stack = {.ss_sp = stack, .ss_flags = 0, .ss_size = size};
        context_.uc_link = &scheduler;
        makecontext(&context_, body, 0);
    }

    void resume() {
        running_ = this;
        swapcontext(&scheduler, &context_);
    }
    static void suspend() { swapcontext(&running_->context_, &scheduler); }

private:
    static inline Fiber *running_;
    ucontext_t context_{};
};

constexpr size_t fiber_stack_size = size_t{256} * 1024;

} // namespace

TEST(jumps_to_a_main_loop_cost_only_the_calls_that_they_skip) {
    use_fake_clock();
    capture_log();
    for (const auto run : {in_a_call, in_one_frame}) {
        const int status = status_of_child([&] {
            for (int i = 0; i < 10000; i++)
                run(i % 100 == 50);
            advance(60 * sec);
            latmet_tick();
            const Snapshot snapshot;
            ASSERT_TEXT(snapshot.paths(), "query query/execute");
            ck_assert_uint_eq(snapshot.totals("query").count, 9900);
            ck_assert(snapshot.open.empty());
            ck_assert_uint_eq(snapshot.health.misuse, 100);
            expect_no_line();
        });
        ck_assert_int_eq(status, 0);
    }
}

TEST(any_kind_of_timer_from_higher_in_the_stack_notices_a_jump) {
    configure("log=none");
    for (int round = 0; round < 3; round++) {
        in_a_call(true);
        ck_assert_uint_eq(Snapshot().open.size, 2);
        LATMET_RECORD("recorded", 1);
        ck_assert(Snapshot().open.empty());
        in_a_call(true);
        LATMET_SCOPE("rollback");
        ck_assert_uint_eq(Snapshot().open.size, 1);
    }
    ASSERT_TEXT(Snapshot().paths(), "recorded rollback");
}

TEST(coroutines_nest_rightly_until_they_suspend_inside_a_scope_which_gives_one_line) {
    use_fake_clock();
    capture_log();
    take_turns(false);
    ASSERT_TEXT(Snapshot().paths(), "request request/execute");
    ck_assert_uint_eq(Snapshot().health.misuse, 0);
    take_turns(true);
    expect_one_line_about_spans();
}

TEST(fibers_that_suspend_inside_a_scope_give_one_line) {
    skip_if_instrumented("does not follow swapcontext");
    capture_log();
    std::vector<char> stacks(3 * fiber_stack_size);
    const auto body = [] {
        for (;;) {
            LATMET_SCOPE("request");
            Fiber::suspend();
        }
    };
    Fiber fibers[] = {{body, stacks.data(), fiber_stack_size},
                      {body, &stacks[fiber_stack_size], fiber_stack_size},
                      {body, &stacks[2 * fiber_stack_size], fiber_stack_size}};
    for (size_t turn = 0; turn < 120; turn++)
        fibers[turn % 3].resume();
    expect_one_line_about_spans();
}

TEST(a_whole_scope_on_a_stack_above_its_threads_own_is_no_jump) {
    skip_if_instrumented("does not follow swapcontext");
    char main_threads_stack[fiber_stack_size];
    {
        const Threads one(1, [&] {
            LATMET_SCOPE("loop");
            Fiber([] { LATMET_SCOPE("task"); }, main_threads_stack, fiber_stack_size).resume();
        });
    }
    ASSERT_TEXT(Snapshot().paths(), "loop loop/task");
    ck_assert_uint_eq(Snapshot().health.misuse, 0);
}

namespace {

void run_leaves_for_good() {
    for (;;) {
        {
            LATMET_SCOPE("leaf");
            advance(1 * ms);
        }
        Fiber::suspend();
    }
}

[[gnu::noinline]] void run_one_round(std::vector<Fiber> &fibers, uint64_t idle_ns) {
    LATMET_SCOPE("loop");
    advance(idle_ns);
    for (Fiber &fiber : fibers)
        fiber.resume();
}

// Runs 100 rounds of 8 fibers, whose stacks lie above the scope "loop" on this thread's own stack.
void schedule_fibers_on_local_stacks(int slow_round = -1) {
    alignas(16) char stacks[8][size_t{24} * 1024];
    std::vector<Fiber> fibers;
    fibers.reserve(std::size(stacks));
    for (auto &stack : stacks)
        fibers.emplace_back(run_leaves_for_good, stack, sizeof stack);
    for (int round = 0; round < 100; round++)
        run_one_round(fibers, round == slow_round ? 5 * sec : 0);
}

// The scopes that this jumps out of are as far below its caller as a scheduler's would be.
[[gnu::noinline]] void jump_from_far_below() {
    if (sigsetjmp(main_loop, 0) != 0)
        return;
    char buffer[size_t{64} * 1024];
    asm volatile("" : : "r"(buffer) : "memory");
    query(true);
}

} // namespace

TEST(a_scope_round_fibers_whose_stacks_are_local_arrays_is_no_jump) {
    skip_if_instrumented("does not follow swapcontext");
    use_fake_clock();
    configure("log=none");
    schedule_fibers_on_local_stacks(50);
    {
        const Threads one(
            1, [] { schedule_fibers_on_local_stacks(); }, size_t{1} << 20);
    }
    const Snapshot snapshot;
    ASSERT_TEXT(snapshot.paths(), "loop loop/leaf");
    ck_assert_uint_eq(snapshot.totals("loop").count, 200);
    ck_assert_uint_eq(snapshot.totals("loop/leaf").count, 1600);
    ck_assert_uint_eq(snapshot.health.misuse, 0);
}

TEST(a_scheduler_that_is_taken_for_a_jump_loses_only_its_first_round) {
    skip_if_instrumented("does not follow swapcontext");
    use_fake_clock();
    configure("log=none");
    schedule_fibers_on_local_stacks(0);
    ck_assert_uint_eq(Snapshot().totals("loop").count, 99);
    ck_assert_uint_eq(Snapshot().totals("loop/leaf").count, 792);
}

TEST(only_the_first_jump_from_far_below_can_pass_for_a_fiber) {
    use_fake_clock();
    for (int i = 0; i < 100; i++) {
        jump_from_far_below();
        LATMET_SCOPE("rollback");
        advance(20 * ms);
        if (i == 0)
            ck_assert_uint_eq(Snapshot().open.size, 3);
    }
    ck_assert_uint_eq(Snapshot().totals("rollback").count, 99);
    ck_assert(Snapshot().open.empty());
}

TEST(a_jump_from_far_below_passes_for_a_fiber_for_a_second_at_most) {
    use_fake_clock();
    jump_from_far_below();
    advance(1 * sec);
    { LATMET_SCOPE("rollback"); }
    ASSERT_TEXT(Snapshot().paths(), "rollback");
    ck_assert(Snapshot().open.empty());
}
