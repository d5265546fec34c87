#include "support/library.hpp"

#include "os/time.hpp"
#include "report/snapshot.hpp"

#include <atomic>
#include <deque>
#include <mutex>

namespace test {
namespace {

std::atomic<uint64_t> fake_ns;

struct Log {
    std::mutex mutex;
    std::deque<LogLine> lines;
};

// Never destroyed, since lines can come during exit.
Log &captured() {
    static Log &log = *new Log;
    return log;
}

void mask_time(std::string &line) {
    const std::string key = " began=";
    const std::string shape = "00:00:00.000";
    const size_t place = line.rfind(key);
    if (place == std::string::npos)
        return;
    std::string time = line.substr(place + key.size(), shape.size());
    for (char &byte : time)
        byte = byte >= '0' && byte <= '9' ? '0' : byte;
    if (time == shape)
        line.replace(place + key.size(), shape.size(), "TIME");
}

void split_off_thread(LogLine &line) {
    const size_t began = line.text.find(" began=TIME");
    const bool is_stuck = line.text.starts_with("Still running");
    const size_t place = line.text.find(is_stuck ? " thread_name=" : " thread=", began);
    if (place == std::string::npos)
        return;
    line.thread = line.text.substr(place);
    line.text.erase(place);
}

void collect(int priority, const char *line, void * /*arg*/) {
    const std::lock_guard hold(captured().mutex);
    mask_time(captured().lines.emplace_back(LogLine{priority, line}).text);
    split_off_thread(captured().lines.back());
}

} // namespace

void use_fake_clock(uint64_t start_ns) {
    set_time(start_ns);
    latmet_set_clock([](void *) { return fake_ns.load(); }, nullptr);
}

void set_time(uint64_t ns) {
    fake_ns = ns;
}

void advance(uint64_t ns) {
    fake_ns += ns;
}

void configure(const std::string &settings) {
    ck_assert_msg(latmet_configure(settings.c_str()) == 0, "%s", latmet_error());
}

void capture_log() {
    captured();
    ck_assert_int_eq(latmet_set_logger(collect, nullptr), 0);
    check_at_end(expect_no_line);
}

std::vector<LogLine> take_lines() {
    const std::lock_guard hold(captured().mutex);
    std::vector<LogLine> lines(captured().lines.begin(), captured().lines.end());
    captured().lines.clear();
    return lines;
}

size_t lines_waiting() {
    const std::lock_guard hold(captured().mutex);
    return captured().lines.size();
}

void expect_line(int priority, const std::string &text) {
    ck_assert_msg(lines_waiting() != 0, "no line; expected: %.1000s", text.c_str());
    const std::lock_guard hold(captured().mutex);
    ASSERT_TEXT(captured().lines.front().text, text);
    ck_assert_int_eq(captured().lines.front().priority, priority);
    captured().lines.pop_front();
}

void expect_no_line() {
    for (const LogLine &line : take_lines())
        ck_abort_msg("unexpected line: %.1000s", line.text.c_str());
}

Snapshot::Snapshot() {
    if (!latmet::report::take_snapshot(*this, memory_.allocator()))
        ck_abort_msg("no memory for a snapshot");
}

const latmet::stats::Timer *Snapshot::find(const std::string &path) const {
    for (const latmet::stats::Timer &each : timers) {
        if (each.path == path.c_str())
            return &each;
    }
    return nullptr;
}

const latmet::stats::Timer &Snapshot::timer(const std::string &path) const {
    const latmet::stats::Timer *found = find(path);
    if (found == nullptr)
        ck_abort_msg("no timer %.300s among: %.1000s", path.c_str(), paths().c_str());
    return *found;
}

uint64_t Snapshot::counter(const std::string &path) const {
    for (const latmet::stats::Counter &each : counters) {
        if (each.path == path.c_str())
            return each.value;
    }
    ck_abort_msg("no counter %.300s", path.c_str());
}

std::string Snapshot::paths() const {
    std::string list;
    for (const latmet::stats::Timer &each : timers)
        list += (list.empty() ? "" : " ") + str(each.path);
    return list;
}

void spin_for(uint64_t ns) {
    for (const uint64_t end = latmet::os::monotonic_ns() + ns; latmet::os::monotonic_ns() < end;) {
    }
}

void tick_at(uint64_t seconds) {
    set_time(seconds * sec);
    latmet_tick();
}

std::string exported(latmet_format format) {
    std::string text;
    const auto append = [](const char *data, size_t size, void *to) {
        static_cast<std::string *>(to)->append(data, size);
        return 0;
    };
    ck_assert_int_eq(latmet_write_callback(append, &text, format), 0);
    return text;
}

} // namespace test
