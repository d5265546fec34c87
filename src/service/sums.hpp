// Adding and subtracting figures with no allocator but the caller's, by the rules that each key
// declares.
#pragma once

#include "service/format.hpp"

namespace latmet::service {

// Twice a run's own bound. Further rows and counters fall into "(other)".
constexpr size_t max_rows_in_sum = 20000;

enum class Scale { fine, coarse };

// The place of each path in a list that only grows.
class PathIndex {
public:
    // Gives the size of the list if the path is not in it.
    template <class Row>
    size_t find(Slice<const Row> rows, Text path) const;
    // For the list's newest row. Gives false if there is no memory.
    template <class Row>
    bool add_last(Slice<const Row> rows, Allocator allocator);

private:
    Slice<uint32_t> slots_; // a row's place plus one, or 0
};

class Adder {
public:
    Adder(Allocator allocator, Scale scale) : allocator_(allocator), scale_(scale) {
        sum_.snapshot.sources = 0;
    }

    // The part's text and lists, but not its histograms, must last as long as the sum. Unless it
    // `is_present`, its open calls and other gauges are left out.
    void add(const Figures &part, bool is_present);
    // The same, from a file's bytes and with another heading. Gives 0 or what `decode` does.
    int add(Text bytes, const Heading &heading, bool is_present);

    // Null if memory ran out. Nothing can be added afterwards.
    Figures *finish();

private:
    template <class Object>
    void add_keys(Object &sum, const Object &part, bool is_first);
    template <class Row>
    void add_rows(Slice<const Row> &sums, Slice<const Row> rows);
    template <class Item>
    Item *grow(Slice<const Item> &list, size_t size);
    template <class Item>
    void add_to(Slice<const Item> &sum, Slice<const Item> part);
    void add_to(stats::Histogram &sum, stats::Histogram part);
    void add_to(uint64_t &sum, uint64_t part) { sum = saturating_add(sum, part); }
    void add_to(stats::Sum &sum, const stats::Sum &part) { sum += part; }
    void add_kin(Slice<const uint64_t> kin);
    void *lend(size_t bytes);

    Allocator allocator_;
    Scale scale_;
    Figures sum_;
    PathIndex timer_index_;
    PathIndex counter_index_;
    stats::Histogram workspace_;
    Slice<char> loan_; // for the histograms of one part at a time
    size_t lent_ = 0;
    size_t slowest_kept_ = 8;
    bool is_present_ = true;
    bool is_empty_ = true;
    bool has_failed_ = false;
};

// Leaves in `later` what has happened since `earlier`. It writes to the lists that `later` points
// to. Gives false if there is no memory.
bool take_away(stats::Snapshot &later, const stats::Snapshot &earlier, Allocator allocator);

// Of a sum or a fresh snapshot, whose lists are the caller's own.
template <class Item>
Slice<Item> writable(Slice<const Item> list) {
    return {const_cast<Item *>(list.data), list.size};
}

// Puts a histogram on the coarse scale, in place, and gives its new size.
size_t coarsen(Slice<stats::Bucket> histogram);

} // namespace latmet::service
