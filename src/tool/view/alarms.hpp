// What is wrong, in words.
#pragma once

#include "tool/view/incidents.hpp"
#include "tool/view/wording.hpp"

namespace latmet::tool {

struct Alarm {
    std::string kind; // "stuck", "deadlock", or the state of what is not live
    std::string key;  // the same from one reading to the next
    Wording headline; // it reads on from the kind: STUCK for 12.0 s: request on thread 9
    std::vector<Wording> lines = {};
    // One that is not is shown only in its own service's view.
    bool is_current = true;

    // "STUCK exampled for 12.0 s: ...", for a terminal. The service may be left out.
    std::string title(std::string_view service = {}) const;
};

Alarm alarm_for(const Incident &incident, bool name_the_process);

// "31 stuck: holder", with the worst culprit; or nothing.
Wording worded_in_short(const std::vector<Incident> &incidents);

} // namespace latmet::tool
