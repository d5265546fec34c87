// The invariant: what the command says of a service, checked against the true count.
#pragma once

#include "stage.hpp"

#include <map>
#include <set>

namespace sweep {

// What the hosts have really done since the last master started.
struct Truth {
    uint64_t calls = 0;
    int kills = 0;
    bool has_lost_a_directory = false;
    // Each number of calls that the exceptions to the invariant allow to be missing.
    std::set<uint64_t> allowed_losses{0};

    void allow_loss(uint64_t lost) {
        for (const uint64_t earlier : std::set(allowed_losses))
            allowed_losses.insert(earlier + lost);
    }
};

// Asking for the epoch doubles the cost of a reading. So a case runs without it until a counter
// falls, and then throws this to be run again.
struct NeedsEpochs {};

struct Scrape;

// Each check throws Failure.
class Judge {
public:
    using Work = std::function<void()>;

    Judge(Stage &stage, const Truth &truth, bool reads_epochs)
        : stage_(stage), truth_(truth), reads_epochs_(reads_epochs) {}

    void watch(const std::string &target) { target_ = target; }
    void note_new_master();
    // Returns false if the step is no check.
    bool check(const Words &step);
    // Reads with "export", "report" or "history" inside `with_fault`. If `may_change`, the
    // service's files change meanwhile.
    void check_faulty_reader(const std::string &reading, bool may_change,
                             const std::function<void(const Work &)> &with_fault);

private:
    using Counters = std::map<std::string, double>;

    Output command(const std::string &arguments);
    std::string epoch();
    Scrape scrape();
    bool is_right(uint64_t total) const;
    std::string shortfall(uint64_t total) const;

    void check_counters(const Scrape &scrape, Counters &highest) const;
    void check_total();
    void check_exact();
    void check_quiet();
    void check_live();
    void check_dead(uint64_t expected);
    void check_window(double seconds, double rate);

    Stage &stage_;
    const Truth &truth_;
    bool reads_epochs_;
    std::string target_;

    struct Totals {
        uint64_t calls = 0;
        uint64_t failures = 0;
    };
    Totals last_;    // at the last "check"
    Totals carried_; // before this master started, which may go on with that epoch
    bool may_change_user_ = false;
    bool forbids_new_epoch_ = false;
    std::map<std::string, Counters> highest_; // by epoch
};

} // namespace sweep
