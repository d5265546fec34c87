// Reads the services that publish, again and again, for top and the page.
#pragma once

#include "tool/input/services.hpp"
#include "tool/view/follower.hpp"
#include "tool/view/overview.hpp"

namespace latmet::tool {

class Survey {
public:
    // No target stands for every daemon.
    explicit Survey(std::vector<std::string> targets) : targets_(std::move(targets)) {}

    // It holds the figures of one service at a time, and those of the one in view.
    Overview read(const Focus &focus);

private:
    // What is kept of a service while someone looks at it.
    struct Watched {
        int64_t viewed_ms = 0;
        Follower rows;      // only where there is no history to use
        Follower processes; // of their main row
        Trend trend;
        std::string trend_window;
        uint64_t added_intervals = 0;
        uint64_t trend_due_ns = 0;
    };

    struct Known {
        std::string address;
        service::Liveness state = service::Liveness::live;
        int64_t published_ms = 0;
        int64_t seen_ms = 0;
        bool is_found = false; // by the latest reading
        std::string main_row;
        Follower figures; // of that row alone
        Watched watched;
    };

    std::string name_for(const Service &service) const;
    void read_one(const ServiceAddress &address, std::string name, const Focus &focus,
                  Overview &overview);
    static ServiceView view_of(Service &service, Known &known, const Focus &focus, bool in_full,
                               int64_t now_ms);
    static void add_processes(ServiceView &view, const Service &service, Known &known);
    static void refresh_trend(Watched &watched, const Service &service, const Window &window);
    static void take_vanished(const std::string &name, const Known &known, const Focus &focus,
                              Overview &overview);

    std::vector<std::string> targets_;
    // By the name that a service is shown under, which it keeps for as long as it is there.
    std::map<std::string, Known> known_;
};

} // namespace latmet::tool
