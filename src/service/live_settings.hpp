// The rules that `latmet set` leaves for a service, and for one run. One thread at a time.
#pragma once

#include "service/service_files.hpp"

namespace latmet::service {

// A run that has changed its user is in another service. If that service has no rules for this
// epoch, this writes it the rules of the former one.
void bring_rules_along(const ServiceDirectory &service, uint64_t epoch_id, const Entry &temporary);

// Makes the live layer match the two rules files, if they have changed. A bad file is logged once,
// and ignored. A run with no `stem` yet keeps its own rules as they are.
void apply_live_settings(const ServiceDirectory &service, uint64_t epoch_id, Text stem);

// Writes the run's own rules to a new set of run files, such as those of a fork child.
void save_live_settings(int directory, Text stem);

} // namespace latmet::service
