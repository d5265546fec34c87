#include "service/sums.hpp"

#include "stats/sort.hpp"

namespace latmet::service {
namespace {

using stats::Bucket;
using stats::Histogram;
using stats::LabelledCall;
using stats::OpenCall;
using stats::SlowCall;
using stats::Timer;

constexpr size_t max_kin = 64;

// A list of the sum has this much room, so it needs no capacity beside it.
size_t room_for(size_t size) {
    size_t room = size != 0 ? 8 : 0;
    while (room < size)
        room *= 2;
    return room;
}

template <class Item, class Before>
void keep_first(Slice<const Item> &list, size_t most, Before before) {
    stats::sort(writable(list), before);
    list.size = lesser(list.size, most);
}

int64_t ended_ms(const SlowCall &call) {
    return call.began_ms + static_cast<int64_t>(call.ns / millisecond);
}

bool is_same(const LabelledCall &a, const LabelledCall &b) {
    return a.ns == b.ns && a.label == b.label;
}

bool is_same(const SlowCall &a, const SlowCall &b) {
    return a.ns == b.ns && a.began_ms == b.began_ms && a.thread == b.thread && a.path == b.path;
}

struct Subtraction {
    Allocator allocator;
    bool is_whole = true;

    template <class Object>
    void take_keys(Object &object, const Object &earlier) {
        stats::for_each_key(
            [&]<class Rules, class Value>(Rules, Value &value, const Value &before) {
                if constexpr (stats::HasKeys<Value>)
                    this->take_keys(value, before);
                else if constexpr (Rules::is(stats::by_path))
                    this->take_rows(value, before);
                else if constexpr (Rules::is(stats::summed | stats::events))
                    take(value, before);
            },
            object, earlier);
    }

    template <class Row>
    void take_rows(Slice<const Row> rows, Slice<const Row> earlier) {
        PathIndex index;
        for (size_t size = 1; is_whole && size <= earlier.size; size++)
            is_whole = index.add_last(Slice<const Row>{earlier.data, size}, allocator);
        for (Row &row : writable(rows)) {
            const size_t place = index.find(earlier, row.path);
            if (place == earlier.size)
                continue;
            take_keys(row, earlier[place]);
            if constexpr (__is_same(Row, Timer))
                row.totals = stats::subtract(row.totals, earlier[place].totals, row.histogram);
        }
    }

    static void take(uint64_t &value, uint64_t earlier) {
        value = saturating_subtract(value, earlier);
    }

    static void take(stats::Sum &value, const stats::Sum &earlier) { value = value - earlier; }

    static void take(Histogram &histogram, Histogram earlier) {
        histogram.size = stats::subtract(histogram, earlier, writable(histogram).data);
    }

    template <class Call>
    static void take(Slice<const Call> &calls, Slice<const Call> earlier) {
        size_t kept = 0;
        for (const Call &call : calls) {
            bool is_new = true;
            for (const Call &old : earlier)
                is_new = is_new && !is_same(call, old);
            if (is_new)
                writable(calls)[kept++] = call;
        }
        calls.size = kept;
    }
};

} // namespace

template <class Row>
size_t PathIndex::find(Slice<const Row> rows, Text path) const {
    for (size_t slot = hash_of(path); !slots_.empty(); slot++) {
        const uint32_t number = slots_[slot & (slots_.size - 1)];
        if (number == 0)
            break;
        if (rows[number - 1].path == path)
            return number - 1;
    }
    return rows.size;
}

template <class Row>
bool PathIndex::add_last(Slice<const Row> rows, Allocator allocator) {
    size_t place = rows.size - 1;
    if (2 * rows.size > slots_.size) {
        const size_t size = room_for(4 * rows.size);
        auto *slots = allocator.make<uint32_t>(size);
        if (slots == nullptr)
            return false;
        slots_ = {slots, size};
        place = 0;
    }
    for (; place < rows.size; place++) {
        size_t slot = hash_of(rows[place].path);
        while (slots_[slot & (slots_.size - 1)] != 0)
            slot++;
        slots_[slot & (slots_.size - 1)] = static_cast<uint32_t>(place + 1);
    }
    return true;
}

// Gives the list's start, or null with the list unchanged.
template <class Item>
Item *Adder::grow(Slice<const Item> &list, size_t size) {
    if (size > room_for(list.size)) {
        auto *items = allocator_.reserve<Item>(room_for(size));
        has_failed_ = has_failed_ || items == nullptr;
        if (items == nullptr)
            return nullptr;
        for (size_t i = 0; i < list.size; i++)
            new (items + i) Item(list[i]);
        list.data = items;
    }
    list.size = size;
    return writable(list).data;
}

template <class Item>
void Adder::add_to(Slice<const Item> &sum, Slice<const Item> part) {
    const size_t size = sum.size;
    Item *items = grow(sum, size + part.size);
    for (size_t i = 0; items != nullptr && i < part.size; i++)
        new (items + size + i) Item(part[i]);
}

void Adder::add_to(Histogram &sum, Histogram part) {
    if (part.empty())
        return;
    Bucket *merged = grow(workspace_, greater(workspace_.size, sum.size + part.size));
    if (merged == nullptr)
        return;
    size_t size = stats::add(sum, part, merged);
    if (scale_ == Scale::coarse)
        size = coarsen({merged, size});
    if (Bucket *buckets = grow(sum, size))
        memcpy(buckets, merged, size * sizeof(Bucket));
}

template <class Object>
void Adder::add_keys(Object &sum, const Object &part, bool is_first) {
    stats::for_each_key(
        [&]<class Rules, class Value>(Rules, Value &to, const Value &from) {
            if (Rules::is(stats::gauge | stats::null_if_none_open) && !is_present_)
                return;
            if constexpr (stats::HasKeys<Value>)
                this->add_keys(to, from, is_first);
            else if constexpr (Rules::is(stats::by_path))
                this->add_rows(to, from);
            else if constexpr (Rules::is(stats::summed | stats::gauge | stats::events))
                this->add_to(to, from);
            else if constexpr (Rules::is(stats::largest))
                to = greater(to, from);
            else if constexpr (Rules::is(stats::common))
                to = is_first || to == from ? from : Value();
        },
        sum, part);
}

template <class Row>
void Adder::add_rows(Slice<const Row> &sums, Slice<const Row> rows) {
    PathIndex &index = __is_same(Row, Timer) ? timer_index_ : counter_index_;
    for (const Row &row : rows) {
        Text path = row.path;
        size_t place = index.find(sums, path);
        if (place == sums.size && place >= max_rows_in_sum) {
            path = stats::other_name;
            place = index.find(sums, path);
            add_to(sum_.snapshot.health.overflow, 1);
        }
        const bool is_new = place == sums.size;
        if (is_new && grow(sums, place + 1) != nullptr) {
            (new (&writable(sums)[place]) Row())->path = path;
            has_failed_ = has_failed_ || !index.add_last(sums, allocator_);
        }
        if (has_failed_)
            return;
        Row &sum = writable(sums)[place];
        add_keys(sum, row, is_new);
        if constexpr (__is_same(Row, Timer)) {
            sum.totals = stats::add(sum.totals, row.totals);
            slowest_kept_ = greater(slowest_kept_, row.slowest.size);
        }
    }
}

// The latest come last, and the earliest give way.
void Adder::add_kin(Slice<const uint64_t> kin) {
    Slice<const uint64_t> &known = sum_.heading.kin;
    if (known.data == nullptr)
        known.data = allocator_.reserve<uint64_t>(max_kin);
    has_failed_ = has_failed_ || known.data == nullptr;
    for (size_t i = 0; known.data != nullptr && i < kin.size; i++) {
        const Slice<uint64_t> tokens = writable(known);
        known.size = 0;
        for (const uint64_t token : tokens) {
            if (token != kin[i])
                tokens[known.size++] = token;
        }
        if (known.size == max_kin)
            memmove(tokens.data, tokens.data + 1, --known.size * sizeof(uint64_t));
        tokens[known.size++] = kin[i];
    }
}

void Adder::add(const Figures &part, bool is_present) {
    is_present_ = is_present;
    const uint64_t sources = saturating_add(sum_.snapshot.sources, part.snapshot.sources);
    if (part.snapshot.time_ms >= sum_.snapshot.time_ms) {
        sum_.snapshot.period_ns = part.snapshot.period_ns;
        sum_.snapshot.settings = part.snapshot.settings;
    }
    add_keys(sum_.snapshot, part.snapshot, is_empty_);
    sum_.snapshot.sources = sources;

    Heading &heading = sum_.heading;
    if (part.heading.time_ns >= heading.time_ns) {
        heading.master = part.heading.master;
        heading.master_pid = part.heading.master_pid;
    }
    add_keys(heading, part.heading, is_empty_);
    add_kin(part.heading.kin);
    if (heading.term_id == 0)
        heading.term_id = part.heading.term_id;
    if (heading.began_ns == 0 ||
        (part.heading.began_ns != 0 && part.heading.began_ns < heading.began_ns))
        heading.began_ns = part.heading.began_ns;
    is_empty_ = is_empty_ && part.snapshot.sources == 0;
}

void *Adder::lend(size_t bytes) {
    if (bytes > loan_.size - lent_) {
        const size_t size = greater(bytes, greater(2 * loan_.size, size_t{1} << 20));
        char *memory = allocator_.reserve<char>(size);
        if (memory == nullptr)
            return nullptr;
        loan_ = {memory, size};
        lent_ = 0;
    }
    lent_ += bytes;
    return loan_.data + lent_ - bytes;
}

int Adder::add(Text bytes, const Heading &heading, bool is_present) {
    lent_ = 0;
    const Allocator loans{
        [](size_t size, void *self) { return static_cast<Adder *>(self)->lend(size); }, this};
    Figures part;
    if (const int error = decode(bytes, part, allocator_, loans))
        return error;
    part.heading = heading;
    add(part, is_present);
    return 0;
}

Figures *Adder::finish() {
    stats::Snapshot &snapshot = sum_.snapshot;
    for (Timer &timer : writable(snapshot.timers)) {
        keep_first(timer.slowest, slowest_kept_,
                   [](const LabelledCall &a, const LabelledCall &b) { return a.ns > b.ns; });
        if (scale_ == Scale::coarse)
            timer.percentile_error =
                greater(timer.percentile_error, stats::coarse_percentile_error);
    }
    keep_first(snapshot.open, stats::max_listed_open_calls,
               [](const OpenCall &a, const OpenCall &b) {
                   return a.age_ns != b.age_ns ? a.age_ns > b.age_ns : a.path.size < b.path.size;
               });
    Slice<const SlowCall> &slow = snapshot.slow_calls;
    // Of two that ended together, the shorter one was inside the other.
    stats::sort(writable(slow), [](const SlowCall &a, const SlowCall &b) {
        return ended_ms(a) != ended_ms(b) ? ended_ms(a) < ended_ms(b) : a.ns < b.ns;
    });
    const size_t dropped = slow.size - lesser(slow.size, stats::max_listed_slow_calls);
    slow = {slow.data + dropped, slow.size - dropped};
    return has_failed_ ? nullptr : &sum_;
}

bool take_away(stats::Snapshot &later, const stats::Snapshot &earlier, Allocator allocator) {
    Subtraction subtraction{allocator};
    subtraction.take_keys(later, earlier);
    later.uptime_ns = saturating_subtract(later.uptime_ns, earlier.uptime_ns);
    return subtraction.is_whole;
}

size_t coarsen(Slice<Bucket> histogram) {
    size_t size = 0;
    for (const Bucket bucket : histogram) {
        const uint64_t lowest_ns =
            stats::lowest_of_coarse(stats::coarse_bucket_of(bucket.lowest_ns));
        if (size != 0 && histogram[size - 1].lowest_ns == lowest_ns)
            histogram[size - 1].count = saturating_add(histogram[size - 1].count, bucket.count);
        else
            histogram[size++] = {lowest_ns, bucket.count};
    }
    return size;
}

} // namespace latmet::service
