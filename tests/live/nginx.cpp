// Debian's nginx with the example module, under load and through reloads, as Prometheus sees it.
#include "live/clients.hpp"
#include "live/prometheus_server.hpp"
#include "support/files.hpp"
#include "support/runner.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <filesystem>
#include <sys/stat.h>
#include <thread>

using namespace test;
using namespace std::chrono_literals;

namespace {

using Clock = std::chrono::system_clock;

// Builds the module as its own comment says, but against the library from this build.
void build_module() {
    for (const char *program : {"nginx", "make"})
        require_program(program);
    const std::string source = SOURCE_ROOT;
    const std::string library = std::filesystem::path(LIBRARY).parent_path();
    output_of({"cp", "-r", "/usr/share/nginx/src", "nginx-src"});
    output_of({"env", "-C", "nginx-src", "./configure", "--with-compat",
               "--add-dynamic-module=" + source + "/contrib/examples/nginx",
               "--with-cc-opt=-I" + source + "/include",
               "--with-ld-opt=-L" + library + " -Wl,-rpath," + library});
    output_of({"make", "-C", "nginx-src", "-f", "objs/Makefile", "modules"});
}

int free_port() {
    const int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    sockaddr_in place{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    socklen_t size = sizeof place;
    ck_assert_int_eq(bind(probe, reinterpret_cast<sockaddr *>(&place), size), 0);
    getsockname(probe, reinterpret_cast<sockaddr *>(&place), &size);
    close(probe);
    return ntohs(place.sin_port);
}

// If root starts nginx, its workers run as nobody.
Command nginx_on(int port) {
    ck_assert_int_eq(chmod(".", 0755), 0);
    output_of({"install", "-d", "-m", "1777", publish_directory()});
    std::string temporary_paths;
    for (const char *kind : {"client_body", "proxy", "fastcgi", "uwsgi", "scgi"})
        temporary_paths.append(kind).append("_temp_path temporary;\n");
    write_file("nginx.conf",
               "load_module nginx-src/objs/ngx_http_latmet_module.so;\n"
               "env \"LATMET=log=stderr; period=100ms; publish=" +
                   publish_directory() +
                   "\";\n"
                   "daemon off; pid nginx.pid; error_log stderr notice; worker_processes 4;\n"
                   "events {}\n"
                   "http { access_log off;\n" +
                   temporary_paths + "server { listen 127.0.0.1:" + std::to_string(port) +
                   "; return 200 hello; } }\n");
    return {"nginx", "-p", scratch_directory(), "-c", "nginx.conf"};
}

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

void await_in_log(const Process &nginx, const std::string &part, size_t count) {
    const bool found = eventually([&] {
        const std::vector<std::string> lines = lines_of(nginx.err());
        return count <= static_cast<size_t>(
                            std::count_if(lines.begin(), lines.end(), [&](const std::string &line) {
                                return line.find(part) != std::string::npos;
                            }));
    });
    ck_assert_msg(found, "not %zu of \"%s\" in\n%.3000s", count, part.c_str(), nginx.err().c_str());
}

std::string reported_count() {
    return lines_of(output_of({LATMET_TOOL, "report", "--format", "csv", "--columns", "count",
                               publish_directory() + "/nginx"}))
        .back();
}

std::string unix_time(Clock::time_point time) {
    return std::to_string(std::chrono::duration<double>(time.time_since_epoch()).count());
}

} // namespace

TEST(nginx_is_counted_exactly_through_ten_reloads_and_prometheus_has_its_rate) {
    build_module();
    const int port = free_port();
    Process nginx(nginx_on(port));
    await_in_log(nginx, "start worker process ", 4);
    const Server server;
    const Prometheus both[] = {{server, Histograms::classic}, {server, Histograms::native}};
    Load load(port);
    for (const Prometheus &prometheus : both)
        prometheus.await("count(daemon_timer:latmet_calls:rate5m)", "1");

    const Clock::time_point began = Clock::now();
    for (size_t reload = 1; reload <= 10; reload++) {
        kill(nginx.pid(), SIGHUP);
        await_in_log(nginx, "exited with code 0", 4 * reload);
        std::this_thread::sleep_until(began + reload * 1600ms);
    }
    const Clock::time_point ended = Clock::now();
    const std::vector<Clock::time_point> answers = load.stop();
    const std::string count = std::to_string(answers.size());
    await_match(reported_count, "^request," + count + "$");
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

    ck_assert_int_eq(nginx.stop(SIGQUIT).status, 0);
    ASSERT_TEXT(reported_count(), "request," + count);
    await_match(
        [] {
            return output_of({LATMET_TOOL, "list", publish_directory()});
        },
        "nginx .*exited");
}
