// The lines that a row writes when their time comes: periodic averages and summaries.
#pragma once

#include "store/row.hpp"

namespace latmet::report {

// These two need the row's lock, and only post. The second also sets the row's `due_ns`.
void post_summary_if_due(store::Row &row, uint64_t now_ns);
void post_due_lines(store::Row &row, uint64_t now_ns);

// A latency timer's interval. Where several timers share a row, the shortest holds.
void set_interval_in_code(store::Row &row, uint32_t timer, uint64_t interval_ns);

// For a tick. What does not fit the queue stays due.
void write_due_lines(uint64_t now_ns);

// At exit, due or not.
void write_all_summaries();

// Sends each row's next call down the slow path, which flushes the log queue.
void rouse_rows();

// For a new clock, on which the old times mean nothing.
void restart_row_times();

} // namespace latmet::report
