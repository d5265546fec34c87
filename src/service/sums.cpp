#include "service/sums.hpp"

#include "service/clock.hpp"
#include "settings/glob.hpp"

namespace latmet::service {
namespace {

constexpr size_t max_tokens = 64;
constexpr uint64_t default_slowest = 8;

// A pattern matches a row by its path, or by its name in the code, which is the end of the path.
bool matches_row(Text pattern, Text path) {
    for (size_t begin = 0; begin < path.size; begin++) {
        if ((begin == 0 || path[begin - 1] == '/') &&
            settings::glob_matches(pattern, path.after(begin)))
            return true;
    }
    return false;
}

// The row's `slowest` setting, by the rules that a run has published.
uint64_t slowest_setting(Slice<const stats::Rule> rules, Text path) {
    constexpr Text key = "slowest=";
    uint64_t setting = default_slowest;
    for (const stats::Rule &rule : rules) {
        size_t start = rule.text.size;
        while (start > 0 && rule.text[start - 1] != ':')
            start--;
        const Text pair = rule.text.after(start);
        uint64_t count = 0;
        if (pair.starts_with(key) && parse_number(pair.after(key.size), count) &&
            (start == 0 || matches_row(rule.text.first(start - 1), path)))
            setting = count;
    }
    return setting;
}

} // namespace

// The list is in the order of last use, and the least recent token makes room for a new one.
void Adder::add_tokens(Slice<const uint64_t> tokens) {
    Slice<const uint64_t> &known = sum_.heading.kin;
    if (known.data == nullptr)
        known.data = allocator_.reserve<uint64_t>(max_tokens);
    has_failed_ = has_failed_ || known.data == nullptr;
    for (size_t i = 0; known.data != nullptr && i < tokens.size; i++) {
        const Slice<uint64_t> list = stats::writable(known);
        known.size = 0;
        for (const uint64_t token : list) {
            if (token != tokens[i])
                list[known.size++] = token;
        }
        if (known.size == max_tokens)
            memmove(list.data, list.data + 1, --known.size * sizeof(uint64_t));
        list[known.size++] = tokens[i];
    }
}

void Adder::add(const Figures &part, bool is_current) {
    Heading &heading = sum_.heading;
    Heading moved = part.heading;
    move_to_clock(moved, heading.clock());
    if (moved.time_ns >= heading.time_ns) {
        if (part.heading.boot != 0) {
            move_to_clock(heading, part.heading.clock());
            moved = part.heading;
        }
        heading.master = moved.master;
        heading.master_pid = moved.master_pid;
        sum_.snapshot.period_ns = part.snapshot.period_ns;
        sum_.snapshot.settings = part.snapshot.settings;
    }
    snapshots_.add(part.snapshot, is_current, [&](stats::Timer &, const stats::Timer &timer) {
        longest_slowest_ = greater(longest_slowest_, timer.slowest.size);
    });
    snapshots_.add_keys(heading, moved);
    add_tokens(moved.kin);
    if (heading.term_id == 0)
        heading.term_id = moved.term_id;
    if (heading.began_ns == 0 || (moved.began_ns != 0 && moved.began_ns < heading.began_ns))
        heading.began_ns = moved.began_ns;
}

void *Adder::allocate_for_part(size_t bytes) {
    if (bytes > part_memory_.size - part_memory_used_) {
        const size_t size = greater(bytes, greater(2 * part_memory_.size, size_t{64} * 1024));
        char *memory = allocator_.reserve<char>(size);
        if (memory == nullptr)
            return nullptr;
        part_memory_ = {memory, size};
        part_memory_used_ = 0;
    }
    part_memory_used_ += bytes;
    return part_memory_.data + part_memory_used_ - bytes;
}

int Adder::add(Text bytes, const Heading &heading, bool is_current) {
    part_memory_used_ = 0;
    const Allocator for_histograms{
        [](size_t size, void *self) { return static_cast<Adder *>(self)->allocate_for_part(size); },
        this};
    Figures part;
    if (const int error = decode(bytes, part, allocator_, for_histograms))
        return error;
    part.heading = heading;
    add(part, is_current);
    return 0;
}

Figures *Adder::finish() {
    if (!snapshots_.finish() || has_failed_)
        return nullptr;
    // The parts' snapshots had times from before and after any step of the clock.
    move_to_clock(sum_, sum_.heading.clock());
    // A service's files must not grow with the number of its workers, so a row keeps as many of its
    // slowest calls as its setting says. A run with a longer list had other rules.
    for (stats::Timer &timer : stats::writable(sum_.snapshot.timers)) {
        if (timer.slowest.size <= longest_slowest_)
            continue;
        const uint64_t most = greater<uint64_t>(slowest_setting(sum_.snapshot.settings, timer.path),
                                                longest_slowest_);
        timer.slowest.size = static_cast<size_t>(lesser<uint64_t>(timer.slowest.size, most));
    }
    return &sum_;
}

bool take_away(stats::Snapshot &later, const stats::Snapshot &earlier, Allocator allocator) {
    return stats::Subtractor<stats::Viewed>(allocator).subtract(later, earlier,
                                                                [](auto &, auto &) {});
}

} // namespace latmet::service
