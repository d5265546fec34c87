#include "incidents/stage.hpp"

#include "os/time.hpp"

#include <algorithm>
#include <memory>
#include <mutex>
#include <sched.h>
#include <utility>

namespace test {
namespace {

struct Log {
    std::mutex mutex;
    std::vector<Line> lines;
};

// Never destroyed, since lines can come during exit.
Log &collected() {
    static Log &log = *new Log;
    return log;
}

void collect(int priority, const char *text, void * /*arg*/) {
    const std::lock_guard hold(collected().mutex);
    collected().lines.push_back({priority, text});
}

} // namespace

std::string Line::operator[](const std::string &key) const {
    const size_t place = text.find(' ' + key + '=');
    if (place == std::string::npos)
        return "";
    const std::string rest = text.substr(place + key.size() + 2);
    return rest[0] == '"' ? rest.substr(1, rest.find('"', 1) - 1) : rest.substr(0, rest.find(' '));
}

uint64_t Line::number(const std::string &key) const {
    ck_assert_msg(!(*this)[key].empty(), "no %s in: %.1000s", key.c_str(), text.c_str());
    return std::stoull((*this)[key]);
}

void watch(const std::string &settings) {
    collected();
    ck_assert_int_eq(latmet_set_logger(collect, nullptr), 0);
    configure(settings);
}

std::vector<Line> lines_with(const Parts &parts) {
    const std::lock_guard hold(collected().mutex);
    std::vector<Line> found;
    for (const Line &line : collected().lines) {
        if (std::all_of(parts.begin(), parts.end(), [&](const std::string &part) {
                return line.text.find(part) != std::string::npos;
            }))
            found.push_back(line);
    }
    return found;
}

Line line_with(const Parts &parts) {
    if (!eventually([&] { return !lines_with(parts).empty(); })) {
        std::string log;
        for (const Line &line : lines_with({}))
            log += line.text + '\n';
        ck_abort_msg("no line with \"%s\" among:\n%.3000s", parts.back().c_str(), log.c_str());
    }
    return lines_with(parts).front();
}

void tick(int times) {
    for (int i = 0; i < times; i++) {
        usleep(2000);
        latmet_tick();
    }
}

void skip_unless_system_calls_show() {
    if (emulator() != nullptr)
        skip("/proc shows qemu-user's own system calls");
}

void become_nobody() {
    if (geteuid() != 0)
        skip("only root can change its user");
    skip_if_instrumented("needs its privileges, or holds back the signal that setuid sends");
    ck_assert_int_eq(setuid(65534), 0);
}

void pin_to(unsigned cpu) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    ck_assert_int_eq(sched_setaffinity(0, sizeof one, &one), 0);
}

Actor::Actor(const char *name, const Work &work)
    : thread_([this, name, work] {
          pthread_setname_np(pthread_self(), name);
          id_ = gettid();
          work();
      }) {
    while (id_ == 0)
        usleep(200);
}

Actor::~Actor() {
    if (thread_.joinable())
        thread_.join();
}

// Twice in a row with no turn in between, since a checker's own locks put it to sleep too.
void wait_until_blocked(const std::string &thread) {
    const std::string directory = "/proc/self/task/" + thread;
    std::string turns_before;
    ck_assert(eventually([&] {
        const std::string turns = read_file(directory + "/schedstat");
        return std::exchange(turns_before, turns) == turns &&
               read_file(directory + "/status").find("State:\tS") != std::string::npos;
    }));
}

Gate::Gate() {
    ck_assert_int_eq(pipe(ends_), 0);
}

Gate::~Gate() {
    close(ends_[0]);
}

void Gate::pass() {
    reached_ = true;
    char byte = 0;
    while (read(ends_[0], &byte, 1) != 0) {
    }
}

void Gate::open() {
    close(ends_[1]);
}

std::string block_in(const char *scope, const Work &work) {
    const auto has_begun = std::make_shared<std::atomic<bool>>(false);
    Actor actor(scope, [=] {
        LATMET_SCOPE(scope);
        latmet_scope_label((std::string("the ") + scope).c_str());
        *has_begun = true;
        work();
    });
    wait_for(*has_begun);
    actor.wait_until_blocked();
    actor.abandon();
    return actor.id();
}

void tick_until_stuck() {
    static uint64_t step_ns = 10 * sec;
    advance(step_ns *= 2);
    latmet_tick();
}

Line stuck_line_of(const std::string &thread) {
    const Parts parts = {"Still running", " thread=" + thread + ' '};
    line_with(parts);
    return lines_with(parts).back();
}

Line culprit_behind(const std::string &thread) {
    Line line = stuck_line_of(thread);
    ck_assert_msg(!line["holder"].empty(), "no holder in: %.1000s", line.text.c_str());
    while (!line["holder"].empty())
        line = stuck_line_of(line["holder"]);
    return line;
}

} // namespace test
