// Adds up a service's files. The snapshots go to stats/arithmetic.hpp, and this adds the headings.
#pragma once

#include "service/format.hpp"
#include "stats/arithmetic.hpp"

namespace latmet::service {

using stats::Scale;

// Twice a run's own bound. Further rows and counters fall into "(other)".
constexpr size_t max_rows_in_sum = 20000;

class Adder {
public:
    Adder(Allocator allocator, Scale scale)
        : allocator_(allocator), snapshots_(sum_.snapshot, allocator, scale, max_rows_in_sum) {}
    Adder(const Adder &) = delete;
    Adder &operator=(const Adder &) = delete;

    // The part's text and lists, but not its histograms, must last as long as the sum. Unless it
    // `is_current`, its open calls and other gauges are left out.
    void add(const Figures &part, bool is_current);
    // The same, from a file's bytes and with another heading. Gives 0 or what `decode` does.
    int add(Text bytes, const Heading &heading, bool is_current);

    // Gives null if memory ran out. Nothing can be added afterwards.
    Figures *finish();

private:
    void add_tokens(Slice<const uint64_t> tokens);
    void *allocate_for_part(size_t bytes);

    Allocator allocator_;
    Figures sum_;
    stats::Adder<stats::Viewed, stats::Snapshot> snapshots_;
    // Holds the histograms of one decoded part, and is used again for the next.
    Slice<char> part_memory_;
    size_t part_memory_used_ = 0;
    size_t longest_slowest_ = 0;
    bool has_failed_ = false;
};

// Leaves in `later` what has happened since `earlier`. It writes to the lists that `later` points
// to. Gives false if there is no memory.
bool take_away(stats::Snapshot &later, const stats::Snapshot &earlier, Allocator allocator);

} // namespace latmet::service
