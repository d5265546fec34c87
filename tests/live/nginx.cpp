// Debian's nginx with the example module, under load and through reloads, as Prometheus sees it.
#include "daemons/nginx_server.hpp"
#include "daemons/sandbox.hpp"
#include "live/clients.hpp"
#include "live/prometheus_server.hpp"
#include "support/files.hpp"
#include "support/runner.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <optional>
#include <thread>

using namespace test;
using namespace std::chrono_literals;

namespace {

using Clock = std::chrono::system_clock;

// Two clients, each of which asks every 5 ms and notes when it was answered.
class Load {
public:
    explicit Load(int port) {
        for (size_t i = 0; i < std::size(threads_); i++) {
            threads_[i] = std::thread([this, port, i] {
                for (; !stopping_; std::this_thread::sleep_for(5ms)) {
                    // A request may get no answer: a worker that is shutting down closes a
                    // connection on which it has read nothing.
                    if (Client(port).get("/", "Connection: close\r\n").ends_with("hello"))
                        answers_[i].push_back(Clock::now());
                }
            });
        }
    }

    std::vector<Clock::time_point> stop() {
        stopping_ = true;
        for (std::thread &thread : threads_)
            thread.join();
        answers_[0].insert(answers_[0].end(), answers_[1].begin(), answers_[1].end());
        return answers_[0];
    }

private:
    std::atomic<bool> stopping_ = false;
    std::vector<Clock::time_point> answers_[2];
    std::thread threads_[2];
};

std::string reported_count() {
    return output_of({LATMET_TOOL, "report", "--format", "csv", "--columns", "count",
                      publish_directory() + "/nginx"});
}

std::string unix_time(Clock::time_point time) {
    return std::to_string(std::chrono::duration<double>(time.time_since_epoch()).count());
}

} // namespace

TEST(nginx_is_counted_exactly_through_ten_reloads_and_prometheus_has_its_rate) {
    output_of({"install", "-d", "-m", "1777", publish_directory()});
    std::optional<Nginx> nginx(Nginx::Options{.settings = "enabled=off; request:enabled=on",
                                              .server = "return 200 hello;",
                                              .directory = publish_directory(),
                                              .workers = 4});
    const Server server;
    const Prometheus both[] = {{server, Histograms::classic}, {server, Histograms::native}};
    Load load(nginx->port());
    for (const Prometheus &prometheus : both)
        prometheus.await("count(daemon_timer:latmet_calls:rate5m)", "1");

    const Clock::time_point began = Clock::now();
    for (size_t reload = 1; reload <= 10; reload++) {
        kill(nginx->master().pid(), SIGHUP);
        await_lines(nginx->master(), "exited with code 0", 4 * reload);
        std::this_thread::sleep_until(began + reload * 1600ms);
    }
    const Clock::time_point ended = Clock::now();
    const std::vector<Clock::time_point> answers = load.stop();
    const std::string count = std::to_string(answers.size());
    await_match(reported_count, "\nrequest," + count + "\n");
    both[0].await("sum(latmet_duration_seconds_count{daemon='nginx'})", count);
    both[1].await("sum(histogram_count(latmet_duration_seconds{daemon='nginx'}))", count);

    for (const Prometheus &prometheus : both) {
        const std::string rule = "daemon_timer:latmet_calls:rate5m";
        const std::chrono::duration<double> until(
            prometheus.number("timestamp(" + rule + ")", unix_time(ended)));
        const auto in_window = std::count_if(answers.begin(), answers.end(), [&](auto time) {
            return time.time_since_epoch() > until - 15s && time.time_since_epoch() <= until;
        });
        ck_assert_double_eq_tol(prometheus.number(rule, unix_time(ended)) * 15 /
                                    static_cast<double>(in_window),
                                1, 0.02);
        const double p99 =
            prometheus.number("daemon_timer:latmet_duration_seconds:p99_5m", unix_time(ended));
        ck_assert(p99 > 1e-6 && p99 < 1);
        // No series came or went, and no counter fell.
        const std::string series = "{__name__=~'latmet_.*'}";
        ASSERT_TEXT(prometheus.query("count(last_over_time(" + series + "[1h]))"),
                    prometheus.query("count(" + series + ")", unix_time(began)));
        ASSERT_TEXT(prometheus.query("count_over_time(ALERTS{alertstate='firing'}[1h])"), "");
    }
    ASSERT_TEXT(both[0].query("sum(resets(latmet_duration_seconds_bucket[1h]))"), "0");

    nginx.reset();
    ASSERT_TEXT(reported_count(), "path,count\nrequest," + count + "\n");
    await_match(
        [] {
            return output_of({LATMET_TOOL, "list", publish_directory()});
        },
        "nginx .*exited");
}
