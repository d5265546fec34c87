#include "monitor/looking.hpp"

#include "monitor/holders.hpp"
#include "os/clock.hpp"
#include "store/open_calls.hpp"
#include "store/surroundings.hpp"

namespace latmet::monitor {
namespace {

using store::Look;
using store::Looks;
using store::Waiting;

// After a look at more threads than this, it rests so as to use a thirtieth of a CPU at most.
constexpr size_t many_threads = 32;
constexpr uint64_t rest_factor = 30;

bool is_overdue(const store::CallView &seen, uint64_t now_ns) {
    return seen.row->enabled.load_relaxed() &&
           (seen.age_ns(now_ns) > seen.limit_ns || store::is_stuck(seen, now_ns));
}

// Null if there are none.
Looks *list_overdue_threads(uint64_t now_ns, Allocator allocator) {
    Looks *looks = nullptr;
    store::for_each_open_call([&](const store::CallView &seen, const store::Thread *) {
        if (seen.is_span || !is_overdue(seen, now_ns))
            return;
        looks = looks != nullptr ? looks : allocator.make<Looks>();
        if (Look *look = looks != nullptr ? looks->find_or_add(seen.thread, allocator) : nullptr) {
            look->state = seen.owner;
            look->call_start_ns = greater(look->call_start_ns, seen.start_ns);
        }
    });
    return looks;
}

bool is_same(const Waiting &a, const Waiting &b) {
    return a.holder == b.holder && a.wait.state == b.wait.state &&
           a.wait.function.text() == b.wait.function.text() &&
           a.wait.syscall.text() == b.wait.syscall.text() &&
           a.wait.file.text() == b.wait.file.text();
}

void carry_over(const Look &before, Look &look) {
    look.awaited_ns = greater(look.awaited_ns, before.awaited_ns);
    if (is_same(before.latest, look.latest)) {
        look.latest.from_ns = before.latest.from_ns;
        look.longest_before = before.longest_before;
    } else {
        look.longest_before = before.longest_since(look.call_start_ns);
    }
}

void look_at(Look &look, const os::Observer &observer) {
    const uint64_t now_ns = os::now();
    if (!observer.look_at(look.thread, look.latest.wait, look.cpu_ns))
        return;
    look.latest.from_ns = look.latest.to_ns = now_ns;
    if (look.state == nullptr)
        look.state = store::thread_with_id(look.thread);
    if (look.state != nullptr)
        look.path = store::innermost_path_of(*look.state);
    look.latest.holder = find_holder(look, observer, look.lock);
    if (const Look *before = store::last_look_at(look.thread))
        carry_over(*before, look);
}

// Holders join the end of the list, and so get their turn.
void look_at_all(Looks &looks, Allocator allocator) {
    const os::Observer observer;
    for (Look *look = looks.first(); look != nullptr; look = look->next) {
        look_at(*look, observer);
        if (look->latest.holder != 0)
            look->holder = looks.find_or_add(look->latest.holder, allocator);
    }
    for (Look *look = looks.first(); look != nullptr; look = look->next) {
        if (look->holder == nullptr)
            continue;
        look->latest.holder_in = look->holder->path;
        look->holder->is_awaited = true;
        look->holder->awaited_ns = look->latest.to_ns;
    }
    find_deadlocks(looks, observer);
}

uint64_t own_cpu_time() {
    uint64_t ns = 0;
    os::read_cpu_time(0, ns);
    return ns;
}

} // namespace

bool look_at_threads(uint64_t now_ns) {
    static constinit uint64_t rest_until_ns;
    const uint64_t began_ns = os::monotonic_ns();
    if (began_ns < rest_until_ns)
        return false;
    os::Scratch memory;
    Looks *looks = list_overdue_threads(now_ns, memory.allocator());
    if (looks == nullptr) {
        store::replace_looks(nullptr, memory);
        return true;
    }
    const uint64_t cpu_before_ns = own_cpu_time();
    look_at_all(*looks, memory.allocator());
    store::replace_looks(looks, memory);
    if (looks->size() > many_threads)
        rest_until_ns = began_ns + rest_factor * saturating_subtract(own_cpu_time(), cpu_before_ns);
    return true;
}

} // namespace latmet::monitor
