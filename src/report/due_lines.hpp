// The lines that a row writes when their time comes: periodic averages and summaries.
#pragma once

#include "store/row.hpp"

namespace latmet::report {

// These ask the row's rate limit for the line of a call of `ns`: see log/rate_limit.hpp. First they
// post the "Suppressed" line if it is due. The caller holds the row's lock, and flushes later.
bool admit_line(store::Row &row, log::Severity severity, uint64_t ns, uint64_t now_ns);
bool admit_culprits_line(store::Row &row, log::Severity severity, uint64_t ns, uint64_t now_ns);

// For a call that has ended at or after the row's `due_ns`. The caller holds no lock, and flushes.
void post_due_lines(store::Row &row, uint64_t began_ns, uint64_t now_ns);

// From now on, a call that finds a periodic line due only signals `tick`, and the monitor builds
// the line. Null undoes that.
void delegate_averages(os::Event *tick);
// Whether a call has signalled so since this was last asked.
bool take_request_for_averages();

// Sets the interval that a latency timer was ended with. `timer` is its number. If several timers
// share a row, the shortest interval holds.
void set_interval_in_code(store::Row &row, uint32_t timer, uint64_t interval_ns);

// For a tick. Lines that do not fit in the queue stay due.
void write_due_lines(uint64_t now_ns);

// At exit these are written, whether or not they are due.
void write_last_averages();
void write_all_summaries();

// Sends each row's next call down the slow path, which flushes the log queue.
void rouse_rows();

// For a change of clock, after which the old times mean nothing.
void restart_row_times();

} // namespace latmet::report
