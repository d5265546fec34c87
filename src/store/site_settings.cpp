#include "store/site_settings.hpp"

#include "store/counter.hpp"
#include "store/first_call.hpp"
#include "store/interest.hpp"
#include "store/rows.hpp"

namespace latmet::store {

void apply_site_settings() {
    static constinit uint64_t applied_version;
    const os::LockGuard guard(registry_lock);
    const uint64_t version = settings::version();
    if (version == applied_version)
        return;
    const settings::ProcessValues values = settings::process_values(settings::InForce());
    restart_interest(values);
    for_each_row(apply_settings);
    apply_settings_to_counters();
    applied_version = version;
}

void watch_starts_until_timing_begins() {
    const os::LockGuard guard(registry_lock);
    const bool wanted = !timing_has_begun.load_relaxed();
    if (starts_are_watched.exchange(wanted) != wanted)
        for_each_row(apply_settings);
}

} // namespace latmet::store
