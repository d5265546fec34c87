// A row's latest slow call that had a trace ID and got a line. It is kept with the row, since the
// process's list of slow calls is soon overrun by calls that get no line.
#pragma once

#include "os/memory.hpp"
#include "stats/snapshot.hpp"

namespace latmet::store {

struct Exemplar {
    char trace_id[32];
    uint64_t ns;
    stats::UnixMs began_ms;

    stats::Exemplar view() const { return {{trace_id, sizeof trace_id}, ns, began_ms}; }
};

// The caller holds the lock of the row that has `kept`. With no memory, the row has no exemplar.
inline void keep_exemplar(Exemplar *&kept, const stats::SlowCall &call) {
    if (kept == nullptr && (kept = os::run_memory.make<Exemplar>(os::Need::detail)) == nullptr)
        return;
    memcpy(kept->trace_id, call.trace_id.data, sizeof kept->trace_id);
    kept->ns = call.ns;
    kept->began_ms = call.began_ms;
}

} // namespace latmet::store
