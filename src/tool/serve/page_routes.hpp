// The routes of the live page: / and /data.
#pragma once

#include "tool/serve/reply.hpp"
#include "tool/view/survey.hpp"

#include <list>

namespace latmet::tool {

// It does nothing while no page is open: the services keep their own history.
class PageRoutes {
public:
    explicit PageRoutes(std::vector<std::string> targets) : survey_(std::move(targets)) {}

    // Gives nothing for a path that is not one of these.
    std::optional<Reply> answer(const Request &request);

private:
    struct Reading {
        Focus focus;
        Overview overview;
        uint64_t cost_ns = 0; // of this thread's CPU
        uint64_t ended_ns = 0;
    };

    // A recent one is used again, so that a click or a second reader costs little.
    const Reading &read(const Focus &focus);
    std::string data(const Request &request, bool show_a_lone_service);

    Survey survey_;
    std::list<Reading> readings_; // the oldest first
};

} // namespace latmet::tool
