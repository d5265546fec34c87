#include "tool/serve/page_routes.hpp"

#include "os/time.hpp"
#include "tool/page/data.hpp"
#include "tool/page/page.hpp"

#include <algorithm>
#include <ctime>

namespace latmet::tool {
namespace {

constexpr uint64_t usual_refresh_ns = 2 * second;
// A page waits this many times as long as its reading took, which bounds its share of a core.
constexpr uint64_t rest_for_each_ns = 14;
constexpr size_t most_readings = 2;

uint64_t thread_cpu_ns() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return static_cast<uint64_t>(time.tv_sec) * second + static_cast<uint64_t>(time.tv_nsec);
}

uint64_t refresh_ns_for(uint64_t cost_ns) {
    return std::max(usual_refresh_ns, rest_for_each_ns * cost_ns);
}

} // namespace

std::optional<Reply> PageRoutes::answer(const Request &request) {
    if (request.path == "/")
        return Reply("text/html; charset=utf-8", page::html_with(data({}, true)));
    if (request.path == "/data")
        return Reply("application/json", data(request, false));
    return {};
}

std::string PageRoutes::data(const Request &request, bool show_a_lone_service) {
    const page::Choices choices(request.query);
    Focus focus{choices.service, Window::parse(choices.window, "window")};
    const Reading *reading = &read(focus);
    if (show_a_lone_service && reading->overview.services.size() == 1) {
        focus.service = reading->overview.services[0].service;
        reading = &read(focus);
    }
    return page::data_json(reading->overview, &choices,
                           refresh_ns_for(reading->cost_ns) / millisecond);
}

const PageRoutes::Reading &PageRoutes::read(const Focus &focus) {
    readings_.remove_if([](const Reading &reading) {
        return os::monotonic_ns() - reading.ended_ns > refresh_ns_for(reading.cost_ns) - second;
    });
    for (const Reading &reading : readings_) {
        if (reading.focus.service == focus.service &&
            reading.focus.window.name == focus.window.name)
            return reading;
    }
    if (readings_.size() == most_readings)
        readings_.pop_front();
    const uint64_t began_ns = thread_cpu_ns();
    Overview overview = survey_.read(focus);
    return readings_.emplace_back(
        Reading{focus, std::move(overview), thread_cpu_ns() - began_ns, os::monotonic_ns()});
}

} // namespace latmet::tool
