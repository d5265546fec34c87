// The rules that `latmet set` leaves for a service, and for one run. One thread at a time.
#pragma once

#include "service/service_files.hpp"

namespace latmet::service {

// A run that has changed its user is in another service. If that has had no rules, it gets those
// of the former one.
void bring_rules_along(const ServiceDirectory &service, uint64_t epoch_id, const Entry &temporary);

// Makes the live layer match the files, if they have changed. A bad one is logged once, and
// ignored. A run with no `stem` yet keeps the rules of its own that it has.
void apply_live_settings(const ServiceDirectory &service, uint64_t epoch_id, Text stem);

// For a run's new set of files: writes down the rules of its own that it has, as after a fork.
void save_live_settings(int directory, Text stem);

} // namespace latmet::service
