// The lines that a row writes when their time comes: periodic averages and summaries.
#pragma once

#include "store/row.hpp"

namespace latmet::report {

// With the row's lock held. It only posts.
void post_summary_if_due(store::Row &row, uint64_t now_ns);

// For a call that has ended at or after the row's `due_ns`. It only posts. Hold no lock.
void post_due_lines(store::Row &row, uint64_t began_ns, uint64_t now_ns);

// Until this is given null, a call that finds an average due signals `tick` and goes on.
void delegate_averages(os::Event *tick);
// Whether one has since the last time of asking.
bool take_request_for_averages();

// A latency timer's interval. Where several timers share a row, the shortest holds.
void set_interval_in_code(store::Row &row, uint32_t timer, uint64_t interval_ns);

// For a tick. What does not fit the queue stays due.
void write_due_lines(uint64_t now_ns);

// At exit, due or not.
void write_last_averages();
void write_all_summaries();

// Sends each row's next call down the slow path, which flushes the log queue.
void rouse_rows();

// For a new clock, on which the old times mean nothing.
void restart_row_times();

} // namespace latmet::report
