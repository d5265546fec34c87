#include "service/users.hpp"

#include "os/time.hpp"
#include "os/user.hpp"

#include <unistd.h>

namespace latmet::service {
namespace {

// A process that stays one user for this long is taken to have changed for good. It takes longer
// once the process has been seen to switch.
constexpr uint64_t settling_ns = 2 * second;
constexpr uint64_t settling_after_switches_ns = 60 * second;

struct Sighting {
    uint32_t uid = 0;
    uint64_t since_ns = 0; // 0 before the first
    bool is_switching = false;
};

constinit Sighting last_sighting;

} // namespace

User choose_user(bool can_wait) {
    Sighting &last = last_sighting;
    const uint32_t uid = geteuid();
    const uint64_t now_ns = os::monotonic_ns();
    // Any daemon may leave root. Only one that switches leaves another user.
    if (last.since_ns == 0 || uid != last.uid)
        last = {uid, now_ns, last.is_switching || last.uid != 0};
    const uint64_t steady_ns = now_ns - last.since_ns;
    if (uid == 0 || !(can_wait || last.is_switching))
        return {uid, last.is_switching};
    if (steady_ns > (last.is_switching ? settling_after_switches_ns : settling_ns) ||
        !os::real_user_is_root()) {
        last.is_switching = false;
        return {uid};
    }
    return last.is_switching ? User{0, true} : User{uid, false, true};
}

void forget_users() {
    last_sighting = {};
}

} // namespace latmet::service
