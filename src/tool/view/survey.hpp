// Reads the services that publish, once for each refresh of top or the page. Between refreshes it
// remembers their names, their trends, and the services that have vanished.
#pragma once

#include "tool/input/services.hpp"
#include "tool/view/follower.hpp"
#include "tool/view/past.hpp"

namespace latmet::tool {

class Survey {
public:
    // With no targets, it reads every daemon.
    explicit Survey(std::vector<std::string> targets) : targets_(std::move(targets)) {}

    // To bound memory, this holds the full figures of only the service being read and the one in
    // focus.
    Overview read(const Focus &focus);

private:
    // What is kept only while someone has the service open.
    struct Watched {
        int64_t viewed_ms = 0;
        Follower rows;      // all rows; used only if there is no history
        Follower processes; // the main row of each process
        Past past;
        Trend trend;
        std::string trend_window;     // the name of the window that `trend` was read for
        uint64_t added_intervals = 0; // since the trend was last read in full
        uint64_t trend_due_ns = 0;    // when to refresh it
    };

    // What is kept of every service that has been seen.
    struct Known {
        std::string address;
        service::Liveness state = service::Liveness::live;
        int64_t published_ms = 0;
        int64_t seen_ms = 0;
        bool is_found = false; // in the latest refresh
        std::string main_row;
        Follower figures; // the main row; used only if there is no history
        Watched watched;
    };

    std::string name_for(const Service &service) const;
    void read_one(const ServiceAddress &address, std::string name, const Focus &focus,
                  Overview &overview);
    static ServiceView view_of(Service &service, Known &known, const Focus &focus, bool in_full,
                               int64_t now_ms);
    static void add_processes(ServiceView &view, const Service &service, Known &known);
    static void add_past(ServiceView &view, const Service &service, const IncidentFiles &files,
                         Watched &watched, const Window &window);
    static void refresh_trend(Watched &watched, const Service &service, const Window &window);
    static void take_vanished(const std::string &name, const Known &known, const Focus &focus,
                              Overview &overview);

    std::vector<std::string> targets_;
    // Keyed by the name that a service is shown under, which does not change while it is there.
    std::map<std::string, Known> known_;
};

} // namespace latmet::tool
