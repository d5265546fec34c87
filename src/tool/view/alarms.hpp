// Puts an incident into words, once for report, top and the page.
#pragma once

#include "tool/view/incidents.hpp"
#include "tool/view/wording.hpp"

namespace latmet::tool {

struct Alarm {
    // "stuck", "deadlock", or a state other than live, such as "dead". For what is over, "crashed",
    // "was stuck" or "was deadlock".
    std::string kind;
    std::string key;  // identifies the alarm from one refresh to the next
    Wording headline; // follows the kind, as in: STUCK for 12.0 s: request on thread 9
    std::vector<Wording> lines = {}; // details, shown under the headline
    // An alarm that is no longer current is shown only in its own service's view.
    bool is_current = true;

    // Whether it tells of an incident that is over, rather than of a state that lasts.
    bool is_past() const { return kind == "crashed" || kind.starts_with("was "); }

    // The first line for a terminal: "STUCK exampled for 12.0 s: ...". The service is optional.
    std::string title(std::string_view service = {}) const;
};

Alarm alarm_for(const Incident &incident, bool name_the_process);

// A count and the worst culprit, as in "31 stuck: holder". Empty if there is no incident.
Wording worded_in_short(const std::vector<Incident> &incidents);

} // namespace latmet::tool
