#include "monitor/peers.hpp"

#include "format/utf8.hpp"
#include "log/sink.hpp"
#include "os/seccomp.hpp"
#include "os/sockets.hpp"

namespace latmet::monitor {
namespace {

using PeerName = os::KeptText<os::max_peer_size>;

// The sink thread may be blocked in a logger, and stuck lines must not wait for it.
constexpr uint64_t sink_thread_patience_ns = 30 * millisecond;

constinit thread_local bool asks_sink_thread;

// The lock guards one request and its answer.
constinit os::Lock request_lock;
constinit os::Atomic<bool> is_requested;
constinit int requested_descriptor;
constinit PeerName answer;
constinit os::Event answered;

PeerName peer_of(int descriptor) {
    format::ShortString<os::max_peer_size> text;
    os::put_peer(text, descriptor);
    PeerName name;
    name.set(text.text());
    return name;
}

// Returns false if the sink thread did not answer in time.
bool ask_for_peer(int descriptor, PeerName &name) {
    if (!asks_sink_thread) {
        name = peer_of(descriptor);
        return true;
    }
    {
        const os::LockGuard guard(request_lock);
        requested_descriptor = descriptor;
        is_requested.exchange(true);
    }
    log::lines_waiting.signal();
    answered.wait_until(os::monotonic_ns() + sink_thread_patience_ns,
                        [] { return !is_requested.load_seq_cst(); });
    const os::LockGuard guard(request_lock);
    name = answer;
    return !is_requested.exchange(false);
}

// Returns whether the last round's answer still holds, because the thread has not run since.
bool recall_peer(store::Observation &entry, Allocator allocator) {
    const store::Observation *before = store::last_observation_of(entry.thread);
    if (before == nullptr || !before->latest.has_peer_answer ||
        before->usage.cpu_ns != entry.usage.cpu_ns)
        return false;
    Text peer = before->latest.peer;
    entry.latest.has_peer_answer = allocator.keep(peer);
    entry.latest.peer = entry.latest.has_peer_answer ? peer : Text();
    return true;
}

} // namespace

void find_peers(const store::Observations &table, Allocator allocator) {
    bool has_checked_filter = false;
    for (store::Observation *each = table.first(); each != nullptr; each = each->next) {
        if (each->latest.descriptor < 0 || recall_peer(*each, allocator))
            continue;
        if (!has_checked_filter && !os::may_name_peers())
            return;
        has_checked_filter = true;
        PeerName name;
        if (!ask_for_peer(each->latest.descriptor, name))
            return;
        // If the thread has run meanwhile, the descriptor may have been closed and used again.
        if (Text peer = name.text(); each->has_not_run() && allocator.keep(peer)) {
            each->latest.peer = peer;
            each->latest.has_peer_answer = true;
        }
    }
}

void ask_sink_thread_for_peers() {
    asks_sink_thread = true;
}

void answer_request_for_peer() {
    if (!is_requested.load_seq_cst())
        return;
    {
        const os::LockGuard guard(request_lock);
        if (is_requested.load_relaxed())
            answer = peer_of(requested_descriptor);
        is_requested.exchange(false);
    }
    answered.signal();
}

void forget_request_for_peer() {
    is_requested.store_relaxed(false);
}

} // namespace latmet::monitor
