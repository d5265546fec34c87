// For tests that stage an incident with real threads, and then read the log as an operator would.
#pragma once

#include "host/host.hpp"

#include <thread>

namespace test {

struct Line {
    int priority = 0;
    std::string text;

    // The value of a pair, without its quotes; empty if there is no such pair.
    std::string operator[](const std::string &key) const;
    uint64_t number(const std::string &key) const;
};

using Parts = std::vector<std::string>;

// A quick monitor, for which a call is soon stuck and never slow.
inline const std::string watchful = "monitor=on; period=5ms; stuck=30ms; limit=off; burst=100;";

// Collects the log from now on, and applies the settings.
void watch(const std::string &settings);
// Those so far that have all the parts.
std::vector<Line> lines_with(const Parts &parts);
// Waits for the first.
Line line_with(const Parts &parts);
// Ticks this often on this thread, with time for others to run in between.
void tick(int times);

// Where the kernel's numbers for system calls are another machine's.
void skip_unless_system_calls_show();
// Gives up root, or skips the test.
void become_nobody();
void pin_to(unsigned cpu);
// Waits until the kernel has the thread asleep.
void wait_until_blocked(const std::string &thread);

// A named thread. It has started by the time it is made, and is joined when it is destroyed.
class Actor {
public:
    Actor(const char *name, const Work &work);
    ~Actor();

    std::string id() const { return std::to_string(id_); }
    void wait_until_blocked() const { test::wait_until_blocked(id()); }
    // For one that never returns.
    void abandon() { thread_.detach(); }

private:
    std::atomic<pid_t> id_{0};
    std::thread thread_;
};

// A pipe that a thread blocks on until it is opened.
class Gate {
public:
    Gate();
    Gate(const Gate &) = delete;
    ~Gate();

    void pass();
    // For a thread that waits in its own way. Returns the pipe's descriptor.
    int reach() {
        reached_ = true;
        return ends_[0];
    }
    void wait_until_reached() const { wait_for(reached_); }
    // For every thread, from now on.
    void open();

private:
    int ends_[2] = {};
    std::atomic<bool> reached_{false};
};

// Makes the lock's waiting writers go before any new reader.
inline constexpr pthread_rwlock_t writers_first = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

// A thread that does `work` in a scope, which has its name as a label too. It has blocked by the
// time it is made, and is never joined. Returns its ID.
std::string block_in(const char *scope, const Work &work);
// Lets the fake clock run on until every open call is due another stuck line, and ticks.
void tick_until_stuck();
// The latest stuck line of a thread.
Line stuck_line_of(const std::string &thread);
// Follows `holder` from one stuck line to the next, as latmet-why(7) tells an operator to.
Line culprit_behind(const std::string &thread);

} // namespace test
