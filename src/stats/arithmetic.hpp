// The only code that adds or subtracts snapshots. It walks the keys that snapshot.hpp declares, and
// does to each what its rule in keys.hpp says, so a new key needs no code here. `Model` is an
// instance of stats::Model: the library's, whose lists point into an arena, or the command's.
#pragma once

#include "stats/call_ranks.hpp"
#include "stats/lists.hpp"
#include "stats/sort.hpp"

namespace latmet::stats {

// The largest value of the `slowest` setting.
constexpr size_t max_listed_slowest = 1000;

// The order of each list of calls, and how many of them a sum keeps. Two calls are the same call if
// neither comes before the other. So what a sum keeps does not depend on the order of adding.
template <class Model>
struct ListedCalls {
    using Labelled = typename Model::LabelledCall;
    using Open = typename Model::OpenCall;
    using Slow = typename Model::SlowCall;

    static bool before(Text a, Text b) {
        const int order = memcmp(a.data, b.data, lesser(a.size, b.size));
        return order != 0 ? order < 0 : a.size < b.size;
    }

    static bool before(const Labelled &a, const Labelled &b) {
        return a.ns != b.ns ? a.ns > b.ns : before(as_text(a.label), as_text(b.label));
    }

    static bool before(const Open &a, const Open &b) {
        return a.age_ns != b.age_ns ? a.age_ns > b.age_ns : breaks_tie(a, b, a.stuck < b.stuck);
    }

    // Of two calls that ended together, the shorter one was inside the other.
    static bool before(const Slow &a, const Slow &b) {
        if (ended_ms(a) != ended_ms(b))
            return ended_ms(a) < ended_ms(b);
        return a.ns != b.ns ? a.ns < b.ns : breaks_tie(b, a, a.id < b.id);
    }

    // No exemplar comes before any.
    static bool before(const typename Model::Exemplar &a, const typename Model::Exemplar &b) {
        if (a.empty() || b.empty())
            return !b.empty();
        return ended_ms(a) != ended_ms(b) ? ended_ms(a) < ended_ms(b)
                                          : before(as_text(a.trace_id), as_text(b.trace_id));
    }

    // Sorts a list, and drops the calls that a sum has no room for. Gives the new size.
    static size_t cut(Slice<Labelled> calls) { return lesser(sorted(calls), max_listed_slowest); }
    static size_t cut(Slice<Open> calls) { return lesser(sorted(calls), max_listed_open_calls); }

    static size_t cut(Slice<Slow> calls) {
        if (sorted(calls) <= max_listed_slow_calls)
            return calls.size;
        // The calls before the latest ones compete, one at a time, for the places of the worst.
        const size_t first_latest = calls.size - (max_listed_slow_calls - max_worst_calls);
        CallRank ranks[max_worst_calls + 1];
        size_t positions[max_worst_calls + 1];
        for (size_t call = 0; call < first_latest; call++) {
            const size_t last = lesser(call, max_worst_calls);
            ranks[last] = rank_of(calls[call]);
            positions[last] = call;
            for (size_t i = last == max_worst_calls ? call_to_drop(ranks) : last; i < last; i++) {
                ranks[i] = ranks[i + 1];
                positions[i] = positions[i + 1];
            }
        }
        for (size_t i = 0; i < max_listed_slow_calls; i++) {
            const size_t from =
                i < max_worst_calls ? positions[i] : first_latest + i - max_worst_calls;
            if (from != i)
                calls[i] = static_cast<Slow &&>(calls[from]);
        }
        return max_listed_slow_calls;
    }

private:
    static bool breaks_tie(const auto &a, const auto &b, bool if_all_else_is_equal) {
        if (a.path != b.path)
            return before(as_text(a.path), as_text(b.path));
        if (a.label != b.label)
            return before(as_text(a.label), as_text(b.label));
        return a.thread != b.thread ? a.thread < b.thread : if_all_else_is_equal;
    }

    template <class Call>
    static size_t sorted(Slice<Call> calls) {
        sort(calls, [](const Call &a, const Call &b) { return before(a, b); });
        return calls.size;
    }
};

enum class Scale { fine, coarse }; // of histograms; see histogram.hpp

// Adds snapshots to `sum`, which must begin with empty lists. `Snapshot` may extend the model's.
template <class Model, class Snapshot>
class Adder {
public:
    // Rows and counters beyond `most_rows` fall into "(other)".
    Adder(Snapshot &sum, Allocator allocator, Scale scale = Scale::fine,
          size_t most_rows = SIZE_MAX)
        : sum_(sum), allocator_(allocator), scale_(scale), most_rows_(most_rows) {
        sum_.sources = 0;
    }

    // A part that is not `current` describes a time that has passed, so its open calls and other
    // gauges are left out. In the library's model the sum points into the part's strings, and into
    // the lists inside its calls. on_timer(sum, part) may add what extends the model's timer.
    void add(const Snapshot &part, bool is_current, auto on_timer) {
        is_current_ = is_current;
        is_first_ = sum_.sources == 0;
        has_runs_ = part.sources != 0;
        add_keys(sum_, part);
        add_to(sum_.sources, part.sources);
        add_rows(sum_.timers, items_of(part.timers), timer_index_, [&](auto &to, const auto &from) {
            to.totals = stats::add(to.totals, from.totals);
            on_timer(to, from);
        });
        add_rows(sum_.counters, items_of(part.counters), counter_index_, [](auto &, auto &) {});
    }

    // Adds any struct of keys that belongs with the part that was added last.
    template <class Object>
    void add_keys(Object &sum, const Object &part) {
        for_each_key([&](auto key, auto &to, const auto &from) { this->add_key(key, to, from); },
                     sum, part);
        add_to(sum.unknown_keys, part.unknown_keys);
    }

    // Puts the lists in order. Gives false if memory ran out. Nothing can be added afterwards.
    bool finish() {
        for (auto &timer : writable(sum_.timers)) {
            cut(timer.slowest);
            if (scale_ == Scale::coarse)
                timer.percentile_error = greater(timer.percentile_error, coarse_percentile_error);
        }
        cut(sum_.open);
        cut(sum_.slow_calls);
        return !has_failed_;
    }

private:
    template <class Key, class Value>
    void add_key(Key, Value &sum, const Value &part) {
        if (Key::is(gauge | null_if_none_open) && !is_current_)
            return;
        if constexpr (Key::is(latest))
            sum = ListedCalls<Model>::before(sum, part) ? part : sum;
        else if constexpr (HasKeys<Value>)
            add_keys(sum, part);
        else if constexpr (Key::is(summed | gauge | events))
            add_to(sum, part);
        else if constexpr (Key::is(largest))
            sum = greater(sum, part);
        else if constexpr (Key::is(common))
            sum = is_first_ ? part : !has_runs_ || sum == part ? sum : Value();
    }

    template <class Rows, class Row>
    void add_rows(Rows &sums, Slice<const Row> rows, PathIndex &index, auto add_the_rest) {
        for (const Row &row : rows) {
            const size_t size = items_of(sums).size;
            Text path = as_text(row.path);
            size_t position = index.find(items_of(sums), path);
            if (position == size && size >= most_rows_) {
                path = other_name;
                position = index.find(items_of(sums), path);
                add_to(sum_.health.overflow, uint64_t{1});
            }
            if (position == size && succeeds(resize(sums, size + 1, allocator_))) {
                writable(sums)[size].path = {path.data, path.size};
                succeeds(index.update(items_of(sums), allocator_));
            }
            if (has_failed_)
                return;
            add_keys(writable(sums)[position], row);
            add_the_rest(writable(sums)[position], row);
        }
    }

    static void add_to(uint64_t &sum, const uint64_t &part) { sum = saturating_add(sum, part); }
    static void add_to(Sum &sum, const Sum &part) { sum += part; }

    template <class List>
    void add_to(List &sum, const List &part) {
        if (!part.empty())
            add_items(sum, items_of(part));
    }

    template <class List>
    void add_items(List &sum, Histogram part) {
        const size_t room = items_of(sum).size + part.size;
        if (room > workspace_.size && !succeeds(resize(workspace_, room, allocator_)))
            return;
        Bucket *merged = writable(workspace_).data;
        size_t size = stats::add(items_of(sum), part, merged);
        if (scale_ == Scale::coarse)
            size = coarsen({merged, size});
        if (succeeds(resize(sum, size, allocator_)))
            memcpy(writable(sum).data, merged, size * sizeof(Bucket));
    }

    template <class List, class Item>
    void add_items(List &sum, Slice<const Item> part) {
        const size_t size = items_of(sum).size;
        if (!succeeds(resize(sum, size + part.size, allocator_)))
            return;
        for (size_t i = 0; i < part.size; i++)
            writable(sum)[size + i] = part[i];
        // Cutting early bounds the memory, but only outside an arena, which never takes any back.
        if constexpr (OwnsMemory<List> && requires { ListedCalls<Model>::cut(writable(sum)); }) {
            if (size > 2 * max_listed_slowest)
                cut(sum);
        }
    }

    void cut(auto &calls) { resize(calls, ListedCalls<Model>::cut(writable(calls)), allocator_); }

    bool succeeds(bool had_memory) {
        has_failed_ = has_failed_ || !had_memory;
        return had_memory;
    }

    Snapshot &sum_;
    Allocator allocator_;
    Scale scale_;
    size_t most_rows_;
    PathIndex timer_index_;
    PathIndex counter_index_;
    Histogram workspace_;
    bool has_failed_ = false;
    // Facts of the part that is being added.
    bool is_current_ = true;
    bool is_first_ = true;
    bool has_runs_ = true;
};

template <class Model>
class Subtractor {
public:
    explicit Subtractor(Allocator allocator) : allocator_(allocator) {}

    // Leaves in `later` what has happened since `earlier`, a snapshot of the same run or service.
    // It writes to the lists of `later`. Gives false if memory ran out. on_timer(later, earlier)
    // may subtract what extends the model's timer.
    template <class Snapshot>
    bool subtract(Snapshot &later, const Snapshot &earlier, auto on_timer) {
        take_keys(later, earlier);
        take(later.uptime_ns, earlier.uptime_ns);
        take_rows(writable(later.timers), items_of(earlier.timers), [&](auto &to, auto &from) {
            to.totals = stats::subtract(to.totals, from.totals, items_of(to.histogram));
            on_timer(to, from);
        });
        take_rows(writable(later.counters), items_of(earlier.counters), [](auto &, auto &) {});
        return !has_failed_;
    }

private:
    template <class Object>
    void take_keys(Object &later, const Object &earlier) {
        for_each_key(
            [&]<class Key, class Value>(Key, Value &to, const Value &from) {
                if constexpr (HasKeys<Value>)
                    this->take_keys(to, from);
                else if constexpr (Key::is(summed | events))
                    this->take(to, from);
            },
            later, earlier);
    }

    template <class Row>
    void take_rows(Slice<Row> rows, Slice<const Row> earlier, auto take_the_rest) {
        PathIndex index;
        has_failed_ = has_failed_ || !index.update(earlier, allocator_);
        for (Row &row : rows) {
            const size_t position = index.find(earlier, as_text(row.path));
            if (position == earlier.size)
                continue;
            take_keys(row, earlier[position]);
            take_the_rest(row, earlier[position]);
        }
    }

    static void take(uint64_t &later, const uint64_t &earlier) {
        later = saturating_subtract(later, earlier);
    }

    static void take(Sum &later, const Sum &earlier) { later = later - earlier; }

    template <class List>
    void take(List &later, const List &earlier) {
        if (!earlier.empty())
            resize(later, take_items(writable(later), items_of(earlier)), allocator_);
    }

    // These two give the number of items that are left.
    static size_t take_items(Slice<Bucket> later, Histogram earlier) {
        return stats::subtract(later, earlier, later.data);
    }

    // Each earlier call cancels one equal call, since two calls may be alike in every way.
    template <class Call>
    size_t take_items(Slice<Call> later, Slice<const Call> earlier) {
        struct Known {
            const Call *call;
            size_t cancelled; // kept in the first of a group of equal calls
        };
        const Slice<Known> known{allocator_.reserve<Known>(earlier.size), earlier.size};
        has_failed_ = has_failed_ || known.data == nullptr;
        if (known.data == nullptr)
            return 0;
        for (size_t i = 0; i < earlier.size; i++)
            known[i] = {&earlier[i], 0};
        const auto before = [](const Known &a, const Known &b) {
            return ListedCalls<Model>::before(*a.call, *b.call);
        };
        sort(known, before);
        size_t kept = 0;
        for (Call &call : later) {
            const size_t first = lower_bound(known, {&call, 0}, before);
            const size_t next = first < known.size ? first + known[first].cancelled : first;
            if (next < known.size && !before({&call, 0}, known[next]))
                known[first].cancelled++;
            else if (Call &vacant = later[kept++]; &vacant != &call)
                vacant = static_cast<Call &&>(call);
        }
        return kept;
    }

    Allocator allocator_;
    bool has_failed_ = false;
};

} // namespace latmet::stats
