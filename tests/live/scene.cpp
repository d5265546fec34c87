#include "live/scene.hpp"

#include "support/files.hpp"
#include "support/runner.hpp"
#include "tool/model/arithmetic.hpp"

#include <algorithm>

namespace test {
namespace {

constexpr int64_t ten_o_clock_ms = 1799143200000; // on 2027-01-05

Command publishing(const std::string &settings, const std::string &program,
                   const Command &arguments) {
    Command command{
        "env", "LATMET=log=none; period=100ms; publish=" + publish_directory() + ";" + settings,
        program};
    command.insert(command.end(), arguments.begin(), arguments.end());
    return command;
}

} // namespace

std::string fetch(const std::string &url, const Command &curl_options) {
    require_program("curl");
    Command command{"curl",      "--disable",        "--silent", "--show-error", "--noproxy", "*",
                    "--globoff", "--fail-with-body", url};
    command.insert(command.end(), curl_options.begin(), curl_options.end());
    return output_of(command);
}

std::string alarms_in(const std::string &snapshots) {
    const auto alarms = [&](const char *command) {
        const std::string out = output_of({LATMET_TOOL, command, "-"}, snapshots);
        const size_t begin = out.find('\n') + 1;
        return out.substr(begin, out.find("\n\n") + 1 - begin);
    };
    ASSERT_TEXT(alarms("top"), alarms("report"));
    return alarms("report");
}

std::string publish_directory() {
    return scratch_directory() + "/published";
}

Daemon::Daemon(const std::string &name, const Command &calls)
    : Daemon("name=" + name, KNOWN_DAEMON, calls) {}

Daemon::Daemon(const std::string &settings, const std::string &program, const Command &arguments)
    : Process(publishing(settings, program, arguments)) {
    await_snapshot();
}

ConvoyDaemon::ConvoyDaemon(const std::string &name, const std::string &settings)
    : Daemon("stuck=300ms; limit=200ms; name=" + name + ";" + settings, CONVOY_DAEMON, {}) {}

Daemon::Daemon(const std::string &settings)
    : Process(publishing(settings, EXAMPLED, {"socket", "journal"})) {
    // Send it a request, since it starts to publish only at its first timed call.
    ck_assert(eventually([] { return run({DRIVE, "socket", "get key"}).status == 0; }));
    await_snapshot();
}

void Daemon::await_snapshot() const {
    const std::string own = "." + std::to_string(pid()) + ".";
    ck_assert(eventually([&] {
        const std::vector<std::string> files = files_in(publish_directory());
        return std::any_of(files.begin(), files.end(), [&](const std::string &file) {
            return file.find(own) != std::string::npos && file.ends_with(".json");
        });
    }));
}

Server::Server()
    : Process({LATMET_TOOL, "serve", "--listen", "0", publish_directory()}),
      address(await_match([&] { return out(); }, "http://(127\\.0\\.0\\.1:[0-9]+)/")),
      url("http://" + address) {}

FakeRun::FakeRun(const std::string &name, uint64_t pid, int64_t start_sec) {
    snapshot.source = {name, pid, "n1", "run" + std::to_string(pid)};
    snapshot.time_ms = ten_o_clock_ms + start_sec * 1000;
}

FakeRun &FakeRun::calls(const std::string &path, uint64_t count, uint64_t ns, uint64_t inner_ns) {
    using namespace latmet;
    tool::Snapshot more;
    tool::Timer &timer = more.timers.emplace_back();
    timer.path = path;
    timer.totals = {count, count * ns, count * (ns - inner_ns), ns, ns, 0, 0, {}};
    timer.histogram = {{stats::lowest_of(stats::bucket_of(ns)), count}};
    snapshot.timers = tool::add({snapshot, more}).timers;
    return *this;
}

latmet::tool::OpenCall &FakeRun::stuck(const std::string &path, uint64_t thread, uint64_t age_ns,
                                       const std::string &label) {
    return snapshot.open.emplace_back(latmet::tool::OpenCall{path, label, thread, age_ns, true});
}

void FakeRun::add_slow_request() {
    using latmet::millisecond;
    latmet::tool::SlowCall inner{"request/render", "", 9, 800 * millisecond,
                                 snapshot.time_ms, 2,  1};
    inner.in = "GET /cart";
    inner.state = "sleeping";
    inner.syscall = "futex";
    inner.holder = 4;
    inner.holder_in = "reload";
    latmet::tool::SlowCall outer{"request", "GET /cart", 9, 900 * millisecond, snapshot.time_ms, 1};
    outer.thread_name = "worker";
    outer.steps = {{"render", 1, 800 * millisecond}, {"db", 3, 60 * millisecond}};
    outer.cause = "waiting";
    outer.cpu_ns = 5 * millisecond;
    outer.blocked_ns = 895 * millisecond;
    snapshot.slow_calls.insert(snapshot.slow_calls.end(), {inner, outer});
}

void FakeRun::add_convoy_with_stacks() {
    latmet::tool::OpenCall &holder = stuck("reload", 9, 12 * latmet::second);
    holder.thread_name = "cron";
    holder.state = "sleeping";
    holder.syscall = "read";
    holder.file = "socket:[61]";
    holder.peer = "10.0.0.7:389";
    holder.stack = {"read", "ldap_result", "lookup_group", "reload"};
    for (uint64_t thread = 100; thread < 130; thread++) {
        latmet::tool::OpenCall &victim = stuck("rpc/lock_wait", thread, 10 * latmet::second);
        victim.holder = 9;
        victim.stack = {"pthread_mutex_lock", thread == 100 ? "put_job" : "get_job", "rpc"};
    }
}

std::string FakeRun::after(int64_t seconds) {
    snapshot.time_ms += seconds * 1000;
    snapshot.uptime_ns += static_cast<uint64_t>(seconds) * latmet::second;
    return to_json(snapshot);
}

} // namespace test
