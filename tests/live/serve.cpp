// The routes of `latmet serve`, and its metrics as daemons start, stop and die.
#include "live/scene.hpp"
#include "support/files.hpp"
#include "support/runner.hpp"

#include <csignal>
#include <sys/stat.h>

using namespace test;

namespace {

// A regular expression for a daemon's count of rpc calls.
std::string count_of(const std::string &name, const Daemon &daemon, const std::string &count) {
    return "latmet_duration_seconds_count\\{daemon=\"" + name + "\",pid=\"" +
           std::to_string(daemon.pid()) + "\",run=\"[^\"]+\",timer=\"rpc\"\\} " + count + "\n";
}

void await_in(const std::string &url, const std::string &pattern) {
    await_match([&] { return fetch(url); }, pattern);
}

std::string status_of(const std::string &url, Command options = {}) {
    options.insert(options.begin(), {"curl", "--disable", "--silent", "--noproxy", "*", "--output",
                                     "body", "--write-out", "%{http_code}", url});
    return run(options).out;
}

void assert_refused(const Command &arguments, const std::string &cause) {
    Command command{LATMET_TOOL, "serve"};
    command.insert(command.end(), arguments.begin(), arguments.end());
    const Outcome outcome = run(command);
    ck_assert_int_eq(outcome.status, 2);
    ASSERT_CONTAINS(outcome.err, cause);
}

} // namespace

TEST(metrics_have_each_process_under_its_own_labels) {
    const Daemon first("alpha", {"rpc", "2000", "7"});
    const Daemon second("alpha", {"rpc", "2000", "5"});
    const Daemon third("beta", {"rpc", "2000", "3"});
    const Server server;
    await_in(server.url + "/metrics", count_of("alpha", first, "7"));
    await_in(server.url + "/metrics", count_of("alpha", second, "5"));
    await_in(server.url + "/metrics", count_of("beta", third, "3"));
}

TEST(a_daemon_that_starts_later_appears_and_a_dead_one_leaves_the_metrics) {
    const Server server;
    ASSERT_LACKS(fetch(server.url + "/metrics"), "daemon=");
    Daemon daemon("alpha", {"rpc", "2000", "7"});
    await_in(server.url + "/metrics", count_of("alpha", daemon, "7"));
    daemon.stop(SIGKILL);
    const std::string metrics = fetch(server.url + "/metrics");
    ASSERT_LACKS(metrics, "pid=");
    ASSERT_CONTAINS(metrics, "latmet_processes{daemon=\"alpha\",state=\"dead\"} 1\n");
    ASSERT_CONTAINS(fetch(server.url + "/"), R"("kind":"dead")");
}

TEST(a_stopped_daemon_stays_in_the_metrics) {
    const Daemon daemon("alpha", {"rpc", "2000", "7"});
    const Server server;
    await_in(server.url + "/metrics", count_of("alpha", daemon, "7"));
    kill(daemon.pid(), SIGSTOP);
    await_in(server.url + "/", R"("kind":"stopped")");
    await_in(server.url + "/metrics", count_of("alpha", daemon, "7"));
}

TEST(a_run_that_two_targets_name_is_served_once) {
    const Daemon daemon("alpha", {"rpc", "2000", "7"});
    const Process server({LATMET_TOOL, "serve", "--listen", "0", publish_directory(),
                          publish_directory() + "/alpha"});
    const std::string metrics =
        fetch(await_match([&] { return server.out(); }, "(http://[^ ]+/metrics)\n"));
    ASSERT_TEXT(output_of({"grep", "-c", "^latmet_memory_bytes"}, metrics), "1\n");
}

TEST(a_service_has_one_set_of_series_for_all_its_processes) {
    const Daemon first("alpha", {"rpc", "2000", "7"});
    const Daemon second("alpha", {"rpc", "2000000", "5"});
    const Server server;
    const std::string url = server.url + "/metrics/services";
    await_in(url, "_count\\{daemon=\"alpha\",timer=\"rpc\"\\} 12\n");
    const std::string metrics = fetch(url);
    ASSERT_LACKS(metrics, "pid=");
    ASSERT_CONTAINS(metrics, "latmet_slow_calls_total{daemon=\"alpha\",timer=\"rpc\"} 5\n");
    ASSERT_CONTAINS(metrics, "latmet_oldest_open_seconds{daemon=\"alpha\",timer=\"rpc\"} 0\n");
    await_in(url, "latmet_processes\\{daemon=\"alpha\",state=\"live\"\\} 2\n");
    require_program("promtool");
    output_of({"promtool", "check", "metrics"}, metrics);

    // A stopped process must show in the service's metrics, though the other process goes on.
    kill(first.pid(), SIGSTOP);
    await_in(url, "latmet_snapshot_age_seconds\\{daemon=\"alpha\"\\} [1-9]");
    await_in(url, "latmet_processes\\{daemon=\"alpha\",state=\"stopped\"\\} 1\n");
}

TEST(a_killed_service_keeps_its_counts_and_has_nothing_open) {
    Process daemon(
        {"env", "LATMET=log=none; name=d; period=100ms; stuck=1ms; publish=" + publish_directory(),
         TROUBLED_DAEMON, "poll"});
    write_file("go", "");
    const Server server;
    const std::string url = server.url + "/metrics/services";
    await_in(url, "latmet_stuck_calls\\{daemon=\"d\",timer=\"poll\"\\} 1\n");
    await_in(server.url + "/metrics", "latmet_stuck_calls\\{[^}]*,timer=\"poll\"\\} 1\n");
    daemon.stop(SIGKILL);
    const std::string metrics = fetch(url);
    ASSERT_CONTAINS(metrics, "_count{daemon=\"d\",timer=\"start\"} 1\n");
    ASSERT_CONTAINS(metrics, "latmet_stuck_calls{daemon=\"d\",timer=\"poll\"} 0\n");
    ASSERT_CONTAINS(metrics, "latmet_open_calls{daemon=\"d\",timer=\"poll\"} 0\n");
    ASSERT_CONTAINS(metrics, "latmet_processes{daemon=\"d\",state=\"dead\"} 1\n");

    // With a damaged file the service must be left out, since a lower count would look like a
    // restart.
    output_of({"sh", "-c", "for file in published/*.service/*.share; do echo junk >$file; done"});
    ASSERT_LACKS(fetch(url), "_count{");
    ASSERT_CONTAINS(server.err(), "d has no figures in a scrape while ");
}

TEST(services_of_one_name_in_two_directories_have_series_of_their_own) {
    const Daemon daemon("alpha", {"rpc", "2000", "7"});
    const Process twin(
        {"env", "LATMET=name=alpha; period=100ms; publish=./other", KNOWN_DAEMON, "rpc", "1", "3"});
    ck_assert(eventually([] { return !files_in("other").empty(); }));
    const Process server({LATMET_TOOL, "serve", "--listen", "0", "./published", "./other"});
    const std::string url =
        await_match([&] { return server.out(); }, "(http://[^ ]+/metrics)\n") + "/services";
    await_in(url, "_count\\{daemon=\"alpha\",directory=\"./published\",timer=\"rpc\"\\} 7\n");
    await_in(url, "_count\\{daemon=\"alpha\",directory=\"./other\",timer=\"rpc\"\\} 3\n");
}

TEST(an_export_of_a_daemon_still_counts_a_worker_that_has_exited) {
    const Daemon staying("alpha", {"start", "2000", "7"});
    write_file("go", "");
    output_of(
        {"env", "LATMET=name=alpha; publish=" + publish_directory(), TROUBLED_DAEMON, "exit"});
    await_match(
        [] {
            return output_of({LATMET_TOOL, "export", "--format=prometheus", "published/alpha"});
        },
        "_count\\{daemon=\"alpha\",timer=\"start\"\\} 8\n.*state=\"live\"\\} 1\n");
}

TEST(protobuf_is_only_for_services_and_a_scraper_that_prefers_it) {
    const Server server;
    const auto type_for = [&](const std::string &path, const std::string &accept) {
        return fetch(server.url + path, {"--header", "Accept: " + accept, "--output", "body",
                                         "--write-out", "%{content_type}"});
    };
    const std::string protobuf = "application/vnd.google.protobuf; "
                                 "proto=io.prometheus.client.MetricFamily; encoding=delimited";
    ASSERT_TEXT(type_for("/metrics/services", protobuf + ";q=0.5,text/plain;q=0.4"), protobuf);
    ASSERT_CONTAINS(type_for("/metrics/services", protobuf + ";q=0.4, text/plain"), "text/plain");
    ASSERT_CONTAINS(type_for("/metrics/services", "*/*"), "text/plain");
    ASSERT_CONTAINS(type_for("/metrics", protobuf), "text/plain");
}

TEST(bad_snapshot_files_do_not_spoil_the_rest) {
    const Daemon daemon("alpha", {"rpc", "2000", "7"});
    write_file(publish_directory() + "/garbage.1.0.a.json", "{\"format\": ]");
    write_file(publish_directory() + "/empty.2.0.b.json", "");
    ck_assert_int_eq(mkfifo((publish_directory() + "/fifo.3.0.c.json").c_str(), 0600), 0);
    const Server server;
    await_in(server.url + "/metrics", count_of("alpha", daemon, "7"));
    const std::string page = fetch(server.url + "/");
    ASSERT_CONTAINS(page, "\"service\":\"alpha\"");
    ASSERT_CONTAINS(page, "garbage.1.0.a.json");
    ASSERT_TEXT(output_of({"grep", "-c", "garbage.1.0.a.json"}, server.err()), "1\n");
}

TEST(the_server_is_read_only_and_knows_its_routes) {
    require_program("curl");
    const Server server;
    ASSERT_TEXT(status_of(server.url + "/metrics", {"--head"}), "200");
    ASSERT_TEXT(status_of(server.url + "/metrics", {"--range", "999999-"}), "200");
    ASSERT_TEXT(status_of(server.url + "/journal"), "404");
    for (const char *method : {"POST", "PUT", "DELETE"})
        ASSERT_TEXT(status_of(server.url + "/metrics", {"--request", method}), "405");
}

TEST(a_second_server_cannot_share_the_port) {
    const Server server;
    assert_refused({"--listen", server.address, publish_directory()},
                   "cannot listen on " + server.address + ": Address already in use");
}

TEST(the_server_ends_with_success_when_told_to) {
    ck_assert_int_eq(Server().stop(SIGTERM).status, 0);
}

TEST(serve_refuses_bad_addresses_and_files) {
    for (const char *address : {"localhost", "65536", "-1", "::1:80", "http://127.0.0.1:80", "80x"})
        assert_refused({std::string("--listen=") + address, publish_directory()}, "is not PORT");
    write_file("saved.json", FakeRun("alpha", 1).after(1));
    assert_refused({"--listen", "0", "saved.json"}, "use export --format html");
}
