// The limits on input, which latmet(1) states under "Limits". They keep the time and the memory
// that a file costs in proportion to its size. Each is well above what any release writes.
#pragma once

#include <cstddef>

namespace latmet::tool {

constexpr size_t max_snapshot_size = size_t{256} << 20;
// Blanks and zeros in a row, outside any snapshot.
constexpr size_t max_filler_size = size_t{256} << 20;
constexpr unsigned max_nesting = 64;

// The library's longest text is the path of 100 nested scopes with names of 255 bytes.
constexpr size_t max_text_size = size_t{64} * 1024;
// Each of Prometheus's series repeats the name.
constexpr size_t max_source_name_size = 1024;

// A table has a row for each ancestor of a timer too, and CSV gives the whole path of each. So
// these two count the ancestors. Counters have the same limits.
constexpr size_t max_rows = 1000000;
constexpr size_t max_size_of_all_paths = size_t{256} << 20;

// Slow calls nest, and the views follow them by recursion.
constexpr size_t max_slow_calls = 1000;
constexpr size_t max_deadlocked_threads = 100000;
constexpr size_t max_items = 10000; // in any other list

} // namespace latmet::tool
