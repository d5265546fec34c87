// A real Prometheus, with the configuration and the rules in contrib, and node_exporter.
#include "live/prometheus_server.hpp"
#include "support/files.hpp"
#include "support/pattern.hpp"
#include "support/runner.hpp"

#include <csignal>
#include <list>
#include <unistd.h>

using namespace test;

namespace {

Command troubled(const std::string &name, const std::string &trouble,
                 const std::string &settings = "") {
    return {"env",
            "LATMET=log=none; period=100ms; stuck=200ms; publish=" + publish_directory() +
                "; name=" + name + ";" + settings,
            TROUBLED_DAEMON, trouble};
}

} // namespace

TEST(the_first_releases_configuration_adds_up_two_daemons_exactly) {
    const Daemon quick("known", {"rpc", "2000", "900"});
    const Daemon slow("known", {"rpc", "40000", "95", "rpc", "2000000", "5"});
    const Server server;
    // This Prometheus asks for native histograms. If /metrics gave them, it would drop the series
    // that 0.1.0's rules use.
    const Prometheus prometheus(server, Histograms::native,
                                SOURCE_ROOT "/tests/samples/prometheus-0.1.0");
    const auto quantile = [&](const std::string &rank) {
        return prometheus.number("histogram_quantile(" + rank +
                                 ", sum by (le) (latmet_duration_seconds_bucket{timer='rpc'}))");
    };

    prometheus.await("sum(latmet_duration_seconds_count{daemon='known'})", "1000");
    ASSERT_TEXT(prometheus.query("count(count by (pid, run) (latmet_duration_seconds_count))"),
                "2");
    ASSERT_TEXT(prometheus.query("sum(latmet_slow_calls_total)"), "5");
    ck_assert_double_eq_tol(prometheus.number("sum(latmet_duration_seconds_sum)"), 15.6, 1e-9);
    ck_assert(quantile("0.5") > 0.001 && quantile("0.5") <= 0.0025);
    ck_assert(quantile("0.99") > 0.025 && quantile("0.99") <= 0.05);
    ck_assert(quantile("0.999") > 1 && quantile("0.999") <= 2.5);
    // The rules name series that the server really has.
    for (const char *rule : {"duration_seconds:p99_5m", "calls:rate5m", "slow_calls:rate5m"})
        prometheus.await(std::string("count(daemon_timer:latmet_") + rule + ")", "1");
}

TEST(a_native_histogram_gives_percentiles_within_5_percent) {
    // Each row is named for the length of its calls in microseconds. The lengths from 1000 to 2100
    // fall into every native bucket of one power of two.
    std::vector<uint64_t> lengths{1, 105000, 240000, 600000000};
    for (uint64_t usec = 1000; usec < 2100; usec += 7)
        lengths.push_back(usec);
    Command calls{"mixed", "0", "10", "mixed", "3000", "970", "mixed", "800000", "20"};
    for (const uint64_t usec : lengths)
        calls.insert(calls.end(), {std::to_string(usec), std::to_string(usec), "10"});
    const Daemon daemon("known", calls);
    const Server server;
    const Prometheus prometheus(server, Histograms::native);
    prometheus.await("sum(histogram_count(latmet_duration_seconds))",
                     std::to_string(1000 + 10 * lengths.size()));

    for (const std::string rank : {"0.01", "0.99"}) {
        const std::vector<std::string> lines =
            lines_of(prometheus.query("sum by (timer) (histogram_quantile(" + rank +
                                      ", latmet_duration_seconds{timer!='mixed'}))") +
                     '\n');
        ck_assert_uint_eq(lines.size(), lengths.size());
        for (const std::string &line : lines)
            ck_assert_double_eq_tol(std::stod(line.substr(line.find(' '))) * 1e6 / std::stod(line),
                                    1, 0.05);
    }
    const std::string mixed = "latmet_duration_seconds{timer='mixed'})";
    ck_assert_double_eq_tol(prometheus.number("histogram_quantile(0.005, " + mixed), 0, 1e-9);
    ck_assert_double_eq_tol(prometheus.number("histogram_quantile(0.5, " + mixed), 0.003, 0.00015);
    ck_assert_double_eq_tol(prometheus.number("histogram_quantile(0.99, " + mixed), 0.8, 0.04);
    ck_assert_double_eq_tol(prometheus.number("histogram_sum(" + mixed), 18.91, 1e-9);
}

// Release 0.2.0 could publish such a row after setuid.
TEST(a_row_whose_buckets_lack_calls_is_native_too_and_says_how_many) {
    const Daemon daemon("known", {"whole", "3000", "100"});
    FakeRun old("old", 5);
    old.snapshot.source.run = "00000000000000a5";
    old.calls("short", 100, 3 * latmet::millisecond).snapshot.timers[0].histogram[0].count = 97;
    write_file(publish_directory() + "/old.5." + std::to_string(geteuid()) + "." +
                   old.snapshot.source.run + ".json",
               old.after(1));
    const Server server;
    const Prometheus prometheus(server, Histograms::native);
    prometheus.await("sum by (timer) (histogram_count(latmet_duration_seconds))",
                     "short 97\nwhole 100");
    ck_assert_double_eq_tol(
        prometheus.number("histogram_quantile(0.99, latmet_duration_seconds{timer='short'})"),
        0.003, 0.00015);
    ASSERT_TEXT(prometheus.query("sum by (timer) (latmet_unbucketed_calls)"), "short 3");
}

TEST(both_encodings_have_the_same_series_whatever_the_names) {
    const Daemon daemon("caf\xc3\xa9",
                        {"a\"b\\n\nc", "2000000", "3", "bad\xff", "1", "2", "bad\xfe", "1", "4"});
    const Server server;
    const Prometheus text(server, Histograms::classic);
    const Prometheus protobuf(server, Histograms::native);
    text.await("sum(latmet_duration_seconds_count)", "9");
    protobuf.await("sum(histogram_count(latmet_duration_seconds))", "9");
    const std::string steady = "{__name__=~'latmet_.*', __name__!~'.*(duration|age|memory).*'}";
    ASSERT_CONTAINS(text.query(steady), "a\"b\\n\nc 3");
    ASSERT_CONTAINS(text.query(steady), "latmet_failed_calls_total");
    ASSERT_TEXT(protobuf.query(steady), text.query(steady));
}

TEST(an_exemplar_has_the_trace_that_finds_a_slow_call_in_the_log) {
    write_file("go", "");
    const Process daemon(troubled("traced", "traced", "log=stderr; lines=json; limit=1s"));
    const Server server;
    const Prometheus prometheus(server, Histograms::native);
    prometheus.await("sum(histogram_count(latmet_duration_seconds{timer='request'}))", "200");
    // The backup is longer than the last bound of the classic buckets.
    const std::string first = std::string(31, '0') + "1";
    const std::string ninth = std::string(31, '0') + "9";
    ck_assert(eventually(
        [&] { return prometheus.exemplars("latmet_duration_seconds").ends_with(ninth + " 6"); }));
    ASSERT_TEXT(prometheus.exemplars("latmet_duration_seconds{timer='backup'}"),
                "backup " + first + " 200");
    ASSERT_TEXT(output_of({"jq", "-c", "select(.trace_id == \"" + ninth + "\") | [.path, .usec]"},
                          daemon.err()),
                "[\"query\",6000000]\n");
    ASSERT_TEXT(prometheus.query("sum(histogram_count(latmet_duration_seconds{timer='backup'}))"),
                "1");
    ASSERT_LACKS(fetch(server.url + "/metrics/services"), "trace_id");
}

TEST(only_prometheus_gets_a_message_for_each_series_that_has_an_exemplar) {
    write_file("go", "");
    const Process daemon(troubled("traced", "traced", "log=stderr; limit=1s"));
    const Server server;
    await_match([&] { return fetch(server.url + "/metrics/services"); },
                "_count\\{daemon=\"traced\",timer=\"request\"\\} 200\n");
    const auto messages_for = [&](const std::string &agent) {
        fetch(server.url + "/metrics/services",
              {"--header", "Accept: application/vnd.google.protobuf;encoding=delimited",
               "--user-agent", agent, "--output", "body"});
        // A message has its family's name after the name's length.
        return lines_of(output_of({"grep", "-ao", "\x17latmet_duration_seconds", "body"})).size();
    };
    ck_assert_uint_eq(messages_for("Telegraf/1.30"), 1);
    ck_assert_uint_ge(messages_for("Prometheus/3.5.3"), 2);
}

TEST(each_incident_raises_one_alert_and_nothing_else_raises_any) {
    const Process crashing(troubled("crashing", "none"));
    const Process stopping(troubled("stopping", "none"));
    std::list<Process> others;
    for (const char *trouble : {"workers", "rare", "deadlock", "exit"})
        others.emplace_back(troubled(trouble, trouble));
    others.emplace_back(troubled("stuck", "poll"));
    others.emplace_back(troubled("polling", "poll", "poll:stuck=off"));
    others.emplace_back(troubled("ticking", "tick", "monitor=off"));
    const Server server;
    const Prometheus both[] = {{server, Histograms::classic}, {server, Histograms::native}};
    for (const Prometheus &prometheus : both)
        prometheus.await("sum(latmet_processes{state='live'})", "8");

    write_file("go", "");
    kill(crashing.pid(), SIGKILL);
    kill(stopping.pid(), SIGSTOP);
    for (const Prometheus &prometheus : both) {
        prometheus.await(
            "count by (alertname, daemon) (max_over_time(ALERTS{alertstate='firing'}[1h]))",
            "LatmetDaemonCrashed crashing 1\n"
            "LatmetDaemonStopped stopping 1\n"
            "LatmetDaemonStopped ticking 1\n"
            "LatmetDeadlock deadlock 1\n"
            "LatmetManySlowCalls rare 1\n"
            "LatmetManySlowCalls workers 1\n"
            "LatmetStuckCall stuck 1");
        prometheus.await("sum(daemon_timer:latmet_calls:increase10m{daemon='workers'})", "1200");
        prometheus.await("sum(latmet_slow_calls_total{daemon='workers'})", "30");
    }
}

TEST(the_rules_give_the_right_figures_and_alerts) {
    require_program("promtool");
    ASSERT_CONTAINS(output_of({"promtool", "test", "rules",
                               shipped_files + std::string("/latmet.rules.test.yml")}),
                    "SUCCESS");
}

TEST(node_exporter_reads_the_exports_of_two_daemons) {
    require_program("prometheus-node-exporter");
    const Daemon alpha("alpha", {"rpc", "2000", "7"});
    const Daemon beta("beta", {"rpc", "2000", "3"});
    const Process exporter({"prometheus-node-exporter", "--web.listen-address=127.0.0.1:0",
                            "--collector.disable-defaults", "--collector.textfile",
                            "--collector.textfile.directory=."});
    const std::string address =
        await_match([&] { return exporter.err(); }, "Listening on\" address=(127.0.0.1:[0-9]+)");
    await_match(
        [&] {
            for (const std::string name : {"alpha", "beta"})
                output_of({LATMET_TOOL, "export", "--format", "prometheus", "-o", name + ".prom",
                           publish_directory().append("/").append(name)});
            return fetch("http://" + address + "/metrics");
        },
        "_count\\{daemon=\"alpha\",timer=\"rpc\"\\} 7\n.*_count\\{daemon=\"beta\",timer=\"rpc\"\\} "
        "3\n");
    ASSERT_LACKS(exporter.err(), "level=error");
}
