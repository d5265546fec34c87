#include "store/bounds.hpp"

#include "format/output.hpp"
#include "log/sink.hpp"
#include "os/files.hpp"
#include "os/memory.hpp"

namespace latmet::store {
namespace {

constinit os::Atomic<uint64_t> counts[stats::bound_count];

} // namespace

void note_bound(stats::Bound bound) {
    const auto index = static_cast<size_t>(bound);
    const stats::BoundWords &words = stats::bound_words[index];
    if (counts[index].add_fetch(1) != 1)
        return;
    format::ShortString<200> cause;
    const int refusal = bound == stats::Bound::memory ? os::system_refusal() : 0;
    cause << words.effect << "; "
          << (refusal != 0 ? os::describe_refusal(refusal) : Text(words.way_out));
    log::post_trouble("reached the bound on", words.name, cause.text());
}

void read_bounds(stats::Health &health) {
    for (size_t index = 0; index < stats::bound_count; index++) {
        const uint64_t calls = counts[index].load_relaxed();
        health.*stats::bound_words[index].calls = calls;
        health.overflow += calls;
    }
}

void forget_bounds() {
    for (os::Atomic<uint64_t> &count : counts)
        count.store_relaxed(0);
}

} // namespace latmet::store
