#include "tool/base/command.hpp"
#include "tool/base/error.hpp"
#include "tool/base/output.hpp"
#include "tool/input/services.hpp"
#include "tool/input/target_kind.hpp"
#include "tool/serve/address.hpp"
#include "tool/serve/http.hpp"
#include "tool/serve/metrics_routes.hpp"
#include "tool/serve/page_routes.hpp"

#include <csignal>
#include <malloc.h>
#include <unistd.h>

namespace latmet::tool {
namespace {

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
        // Each connection has a thread, and an arena of its own would keep what that one has freed.
        mallopt(M_ARENA_MAX, 1);
        // Left to itself this rises, and then the large buffers of one answer stay for good.
        mallopt(M_MMAP_THRESHOLD, 1 << 20);
        PageRoutes page(targets);
        // There is nothing to save.
        for (const int number : {SIGINT, SIGTERM})
            signal(number, [](int) { _exit(success); });
        print(fmt::format("Serving http://{0}/ and http://{0}/metrics\n", address.text()));
        serve_http(listener, [&](const Request &request) {
            if (std::optional<Reply> answer = answer_scrape(request, targets))
                return std::move(*answer);
            if (std::optional<Reply> answer = page.answer(request))
                return std::move(*answer);
            return Reply(plain_text, "This server has /, /metrics and /metrics/services.\n", 404);
        });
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
