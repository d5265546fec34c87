// The values inside a file of figures, as format.hpp lays them out. format.cpp puts the preamble
// and the checksums round them.
#pragma once

#include "service/format.hpp"

#include <endian.h>

namespace latmet::service {

constexpr size_t word_size = 8;

inline uint64_t word_at(const char *bytes) {
    uint64_t word = 0;
    memcpy(&word, bytes, sizeof word);
    return le64toh(word);
}

inline void put_word(char *place, uint64_t word) {
    word = htole64(word);
    memcpy(place, &word, sizeof word);
}

// This stops compiling if Totals gains a member, which would change the layout of every file.
void for_each_member(auto &totals, auto visit) {
    auto &[count, total_ns, self_ns, min_ns, max_ns, stddev_ns, slow_count, slow_ns] = totals;
    [&](auto &...members) { (visit(members), ...); }(count, total_ns, self_ns, min_ns, max_ns,
                                                     stddev_ns, slow_count, slow_ns);
}

// No encoding of the figures' two objects is longer than this.
size_t most_encoded_bytes(const Figures &figures);
// These return the end of what they wrote.
char *put_object(char *next, const Heading &heading);
char *put_object(char *next, const stats::Snapshot &snapshot);

// These give 0, -ENOMEM or -EBADMSG.
int get_object(Text bytes, Heading &heading, Allocator allocator);
int get_object(Text bytes, stats::Snapshot &snapshot, Allocator allocator,
               Allocator for_histograms);

} // namespace latmet::service
