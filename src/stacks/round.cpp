// A Round copies stacks into slots, and collects what the unwinder makes of them.
#include "os/memory.hpp"
#include "os/sampling.hpp"
#include "os/signal_stacks.hpp"
#include "os/thread_facts.hpp"
#include "stacks/state.hpp"
#include "stacks/unwinder.hpp"

namespace latmet::stacks {
namespace {

// A thread that is being sampled may block instead, so it is looked at again this often.
constexpr uint64_t recheck_ns = 2 * millisecond;

// The latest request for one thread's stack. Zeroed memory is an unused one.
struct Request {
    enum Progress : uint8_t { failed, put_off, under_way, answered };

    uint32_t thread;
    Progress progress;
    Mode mode;
    uint64_t order; // counts all requests
    uint64_t round;
    uint64_t timer_sp;
    uint64_t cpu_ns; // at which the thread was blocked; `never` for a sample
    Stack stack;
};

constexpr size_t request_count = 4096;

// All of these belong to the Round that holds the lock.
constinit os::Lock round_lock;
constinit Request *requests;
constinit os::Chunk *requests_memory;
constinit uint64_t last_order;
constinit uint64_t this_round;
constinit uint64_t next_recheck_ns;
constinit struct { bool is_checked, is_clear; } proc_view{};

// The thread's own, or else the one that has been unused for longest among a few.
Request &request_for(uint32_t thread) {
    constexpr size_t places_tried = 16;
    Request *oldest = &requests[thread % request_count];
    for (size_t i = 0; i < places_tried; i++) {
        Request &request = requests[(thread + i * 67) % request_count];
        if (request.thread == thread)
            return request;
        if (request.round < oldest->round)
            oldest = &request;
    }
    return *oldest;
}

bool can_see_blocked_threads() {
    if (!proc_view.is_checked) {
        const os::ThreadView view = os::check_thread_view();
        proc_view = {true, view == os::ThreadView::clear};
        // The monitor explains a denial itself, since that hides more than stacks.
        if (!proc_view.is_clear && view != os::ThreadView::denied)
            note_obstacle(Obstacle::proc_missing);
    }
    return proc_view.is_clear;
}

void assign(Slot &slot, Request &request) {
    slot.order.store_relaxed(request.order);
    slot.capture.thread = request.thread;
    slot.capture.timer_sp = request.timer_sp;
    slot.capture.taken_ns = os::monotonic_ns();
    request.progress = Request::under_way;
}

bool try_blocked(Slot &slot, Request &request) {
    constexpr int max_copies = 3;
    uint64_t cpu_ns = 0;
    if (!can_see_blocked_threads() || !os::read_cpu_time(request.thread, cpu_ns))
        return false;
    for (int copies = 0; copies < max_copies; copies++) {
        request.cpu_ns = cpu_ns;
        if (!os::copy_blocked_thread(request.thread, slot.capture.copy) ||
            !os::read_cpu_time(request.thread, cpu_ns))
            break;
        if (cpu_ns == request.cpu_ns) {
            assign(slot, request);
            queue_for_unwinding(slot);
            return true;
        }
    }
    return false;
}

// The first slots serve samples too, each under its index as the sample's number.
os::SampleNumber number_of(const Slot &slot) {
    return static_cast<os::SampleNumber>(&slot - slots().data);
}

void try_running(Slot &slot, Request &request) {
    request.cpu_ns = never;
    if (request.mode != Mode::all || !may_make_calls_of(Mode::all))
        return;
    const os::SampleStart start =
        os::start_sample(number_of(slot), {request.thread, &slot.capture.copy, &slot_progress,
                                           is_listed(Mode::all)});
    if (start == os::SampleStart::started) {
        assign(slot, request);
        slot.state.store_relaxed(Slot::sampling);
    } else if (start != os::SampleStart::no_signal_stack && os::is_own_thread(request.thread)) {
        if (start == os::SampleStart::filtered)
            note_obstacle(Obstacle::sampling_filter);
        else
            note_obstacle(start == os::SampleStart::no_signal ? Obstacle::no_signal
                                                              : Obstacle::no_timer);
    }
}

// Null if the thread has been requested again since.
Request *request_in(const Slot &slot) {
    Request &request = request_for(slot.capture.thread);
    const bool is_waiting =
        request.order == slot.order.load_relaxed() && request.progress == Request::under_way;
    return is_waiting ? &request : nullptr;
}

void tend_sample(Slot &slot, bool is_recheck) {
    const os::SampleNumber number = number_of(slot);
    Request *request = request_in(slot);
    const bool is_wanted = request != nullptr && request->round == this_round;
    const auto has_stopped_running = [&] {
        return !os::is_own_thread(request->thread) ||
               (can_see_blocked_threads() && os::is_blocked(request->thread));
    };
    if (is_wanted && !os::has_sample_arrived(number) && !(is_recheck && has_stopped_running()))
        return;
    const bool has_arrived = os::has_sample_arrived(number);
    const os::SampleEnd end = os::end_sample(number);
    if (end == os::SampleEnd::busy)
        return;
    if (is_wanted && end == os::SampleEnd::copied) {
        slot.capture.taken_ns = os::monotonic_ns();
        return queue_for_unwinding(slot);
    }
    slot.state.store_relaxed(Slot::free);
    if (!is_wanted)
        return;
    request->progress = Request::failed;
    if (!has_arrived && !try_blocked(slot, *request))
        try_running(slot, *request);
}

void tend_slots() {
    const uint64_t now_ns = os::monotonic_ns();
    const bool is_recheck = now_ns >= next_recheck_ns;
    if (is_recheck)
        next_recheck_ns = now_ns + recheck_ns;
    for (Slot &slot : slots()) {
        const Slot::State state = slot.state.load_acquire(); // pairs with unwind_slot
        if (state == Slot::sampling)
            tend_sample(slot, is_recheck);
        if (state != Slot::unwound)
            continue;
        if (Request *request = request_in(slot)) {
            request->stack = slot.stack;
            request->progress = slot.is_stale ? Request::failed : Request::answered;
        }
        slot.state.store_relaxed(Slot::free);
    }
}

// Among the first `count`.
Slot *free_slot(size_t count) {
    for (Slot &slot : Slice<Slot>{slots().data, count}) {
        if (slot.state.load_relaxed() == Slot::free)
            return &slot;
    }
    return nullptr;
}

template <class Condition>
void tend_slots_until(uint64_t deadline_ns, Condition is_done) {
    for (;;) {
        const uint32_t ticket = slot_progress.ticket();
        tend_slots();
        const uint64_t now_ns = os::monotonic_ns();
        if (is_done() || now_ns >= deadline_ns || is_unwinder_stuck())
            return;
        slot_progress.wait(ticket, lesser(deadline_ns, now_ns + recheck_ns));
    }
}

// A sample takes milliseconds, so one that finds no slot is put off until its stack is asked for.
void serve(Request &request, uint64_t deadline_ns, size_t usable_slots) {
    tend_slots_until(deadline_ns, [&] { return free_slot(usable_slots) != nullptr; });
    Slot *slot = free_slot(usable_slots);
    request.progress = Request::failed;
    if (slot == nullptr || !may_make_calls_of(Mode::on) || try_blocked(*slot, request))
        return;
    if (number_of(*slot) < os::max_samples)
        try_running(*slot, request);
    else if (request.mode == Mode::all)
        request.progress = Request::put_off;
}

bool map_requests() {
    if (requests == nullptr) {
        os::Scratch memory;
        requests = memory.allocator().reserve<Request>(request_count);
        requests_memory = memory.keep();
    }
    if (requests != nullptr && !slots().empty())
        return true;
    note_obstacle(Obstacle::no_resources);
    return false;
}

} // namespace

Round::Round(uint64_t deadline_ns)
    : deadline_ns_(deadline_ns), is_open_(mode_in_force() != Mode::off && has_unwinder() &&
                                          !os::forked_unannounced() && round_lock.try_lock()) {
    if (!is_open_)
        return;
    this_round++;
    proc_view = {};
}

// No timer or handler outlives its Round, so no signal comes long after the host's handlers were
// checked.
Round::~Round() {
    if (!is_open_)
        return;
    this_round++;
    if (requests != nullptr)
        tend_slots();
    os::remove_sample_handlers();
    round_lock.unlock();
}

void Round::request(uint32_t thread, uintptr_t timer_sp, Mode mode) {
    uint64_t cpu_ns = 0;
    if (!is_open_ || mode == Mode::off || thread == 0 || !map_requests() ||
        !os::read_cpu_time(thread, cpu_ns))
        return;
    Request &request = request_for(thread);
    const bool is_known = request.thread == thread && request.progress >= Request::under_way &&
                          (request.cpu_ns == cpu_ns || request.round == this_round);
    if (is_known) {
        request.round = this_round;
        return;
    }
    request = {thread,
               Request::failed,
               lesser(mode, mode_in_force()),
               ++last_order,
               this_round,
               timer_sp,
               never,
               {}};
    serve(request, deadline_ns_, slot_count);
}

Stack Round::stack_of(uint32_t thread) {
    if (!is_open_ || requests == nullptr)
        return {};
    Request &request = request_for(thread);
    if (request.thread != thread || request.round != this_round)
        return {};
    if (request.progress == Request::put_off && os::monotonic_ns() < deadline_ns_)
        serve(request, deadline_ns_, os::max_samples);
    if (request.progress == Request::under_way)
        tend_slots_until(deadline_ns_, [&] { return request.progress != Request::under_way; });
    return request.progress == Request::answered ? request.stack : Stack();
}

void after_fork_in_child() {
    os::keep_only_own_signal_stack();
    os::forget_samples();
    abandon_unfinished_load();
    forget_unwinder();
    requests = nullptr;
    os::Scratch::free(requests_memory);
    requests_memory = nullptr;
}

} // namespace latmet::stacks
