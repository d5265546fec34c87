#include "monitor/tick.hpp"

#include "monitor/looking.hpp"
#include "monitor/stuck.hpp"
#include "os/clock.hpp"
#include "store/pauses.hpp"

namespace latmet::monitor {

void observe() {
    const uint64_t now_ns = os::now();
    store::look_for_pause();
    if (look_at_threads(now_ns))
        post_stuck_calls(now_ns);
}

} // namespace latmet::monitor
