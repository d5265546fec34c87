// `latmet serve`: its options and its routes. It reads the published files only when it is asked,
// so it does nothing while nobody scrapes it and no page is open.
#include "os/time.hpp"
#include "tool/base/command.hpp"
#include "tool/base/error.hpp"
#include "tool/base/output.hpp"
#include "tool/input/services.hpp"
#include "tool/input/target_kind.hpp"
#include "tool/page/page.hpp"
#include "tool/serve/address.hpp"
#include "tool/serve/http.hpp"
#include "tool/serve/protobuf.hpp"
#include "tool/serve/scrape.hpp"
#include "tool/view/survey.hpp"

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <list>
#include <malloc.h>
#include <sstream>
#include <unistd.h>

namespace latmet::tool {
namespace {

constexpr const char *metrics_text = "text/plain; version=0.0.4; charset=utf-8";

// Whether the Accept header allows protobuf, with no lower a weight than it gives text.
bool prefers_protobuf(const std::string &accept) {
    double protobuf = 0;
    double text = 0;
    std::istringstream choices(accept);
    for (std::string choice; std::getline(choices, choice, ',');) {
        std::erase(choice, ' ');
        const size_t mark = choice.find(";q=");
        const double weight = mark == std::string::npos ? 1 : strtod(&choice[mark + 3], nullptr);
        if (choice.starts_with("text/plain"))
            text = std::max(text, weight);
        else if (choice.starts_with("application/vnd.google.protobuf;") &&
                 choice.find("encoding=delimited") != std::string::npos)
            protobuf = weight;
    }
    return protobuf > 0 && protobuf >= text;
}

Encoding encoding_for(const Request &request) {
    if (!prefers_protobuf(request.accept))
        return Encoding::text;
    return request.user_agent.starts_with("Prometheus/") ? Encoding::protobuf_for_prometheus
                                                         : Encoding::protobuf;
}

uint64_t thread_cpu_ns() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return static_cast<uint64_t>(time.tv_sec) * second + static_cast<uint64_t>(time.tv_nsec);
}

// Gives the live page its data.
class LivePage {
public:
    explicit LivePage(std::vector<std::string> targets) : survey_(std::move(targets)) {}

    // The page itself. It opens a lone service at once.
    std::string html() {
        const page::Choices choices({});
        Focus focus{{}, Window::parse(choices.window, "window")};
        const Reading *reading = &read(focus);
        if (reading->overview.services.size() == 1) {
            focus.service = reading->overview.services[0].service;
            reading = &read(focus);
        }
        return page::html_with(
            page::data_json(reading->overview, &choices, reading->refresh_ns / millisecond));
    }

    void write_data(format::Output &out, const Request &request) {
        const page::Choices choices(request.query);
        const Reading &reading =
            read({choices.service, Window::parse(choices.window, "window")}, choices.reading);
        page::write_data(out, reading.overview, choices.whole ? nullptr : &choices,
                         reading.refresh_ns / millisecond);
    }

private:
    static constexpr uint64_t usual_refresh_ns = 2 * second;
    // A page waits at least this many times the CPU time of a reading before it asks again, which
    // bounds the load that it causes.
    static constexpr uint64_t rest_factor = 14;
    static constexpr size_t most_readings = 2;

    struct Reading {
        Focus focus;
        Overview overview;
        uint64_t refresh_ns = 0;
        uint64_t ended_ns = 0;
    };

    // A reading is reused until a second before the page's next refresh, so that a second viewer
    // costs little. A page that wants another view of its own figures names their time.
    const Reading &read(const Focus &focus, int64_t wanted_ms = 0) {
        const auto has_focus = [&](const Reading &reading) {
            return reading.focus.service == focus.service &&
                   reading.focus.window.name == focus.window.name;
        };
        const auto age_ns = [](const Reading &reading) {
            return os::monotonic_ns() - reading.ended_ns;
        };
        for (const Reading &reading : readings_) {
            const bool is_fresh = age_ns(reading) <= reading.refresh_ns - second;
            if (has_focus(reading) && (is_fresh || reading.overview.time_ms == wanted_ms))
                return reading;
        }
        readings_.remove_if([&](const Reading &reading) {
            return has_focus(reading) || age_ns(reading) > reading.refresh_ns + second;
        });
        if (readings_.size() == most_readings)
            readings_.pop_front();
        const uint64_t began_ns = thread_cpu_ns();
        Overview overview = survey_.read(focus);
        const uint64_t refresh_ns =
            std::max(usual_refresh_ns, rest_factor * (thread_cpu_ns() - began_ns));
        return readings_.emplace_back(
            Reading{focus, std::move(overview), refresh_ns, os::monotonic_ns()});
    }

    Survey survey_;
    std::list<Reading> readings_; // the oldest first
};

Reply route(const Request &request, const std::vector<std::string> &targets, LivePage &live) {
    if (request.path == "/")
        return {"text/html; charset=utf-8", live.html()};
    if (request.path == "/data")
        return {"application/json", [&](format::Output &out) { live.write_data(out, request); }};
    // This one is always text. Given a native histogram, Prometheus would drop the classic series
    // that existing rules use.
    if (request.path == "/metrics")
        return {metrics_text, [&](format::Output &out) { write_process_metrics(out, targets); }};
    if (request.path != "/metrics/services")
        return {plain_text, "This server has /, /metrics and /metrics/services.\n", 404};
    const Encoding encoding = encoding_for(request);
    return {encoding == Encoding::text ? metrics_text : PrometheusProtobuf::content_type,
            [&](format::Output &out) { write_service_metrics(out, targets, encoding); }};
}

struct Serve {
    std::vector<std::string> targets;
    std::string listen = "127.0.0.1:19747";

    void check_targets() const {
        for (const std::string &target : targets) {
            if (is_file_target(target))
                throw Error(
                    "{}: serve is for running daemons; for a file, use export --format html",
                    target);
            if (find_services({target}).addresses.empty())
                warn(target + ": nothing is published there yet");
        }
    }

    [[noreturn]] Status run() const {
        Address address = parse_address(listen);
        check_targets();
        const int listener = listen_on(address);
        // Each connection has a thread. With a malloc arena each, every one would keep the memory
        // that it freed.
        mallopt(M_ARENA_MAX, 1);
        // glibc would otherwise raise this threshold, and then never return an answer's large
        // buffers to the system.
        mallopt(M_MMAP_THRESHOLD, 1 << 20);
        LivePage live(targets);
        // The server has no state to save, so it can exit at once.
        for (const int number : {SIGINT, SIGTERM})
            signal(number, [](int) { _exit(success); });
        print(fmt::format("Serving http://{0}/ and http://{0}/metrics\n", address.text()));
        serve_http(listener, [&](const Request &request) { return route(request, targets, live); });
    }
};

} // namespace

Command serve_command() {
    const auto job = std::make_shared<Serve>();
    return {"serve",
            "Serve /metrics for Prometheus, and a live page",
            {"latmet serve", "latmet serve --listen 0.0.0.0:19747 exampled"},
            {{"--listen", "[HOST:]PORT", "port 0 is any free one (default: " + job->listen + ")",
              &job->listen},
             {"TARGET", "", "a pid, a daemon's name or a publish directory (default: every daemon)",
              &job->targets}},
            [job] { return job->run(); }};
}

} // namespace latmet::tool
