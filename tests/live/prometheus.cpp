// A real Prometheus, with the configuration and the rules in contrib.
#include "live/scene.hpp"
#include "support/files.hpp"
#include "support/runner.hpp"

using namespace test;

namespace {

constexpr const char *contrib = SOURCE_ROOT "/contrib/prometheus/";

// It differs from the shipped one only in its target and its pace.
void write_configuration(const Server &server) {
    write_file("latmet.rules.yml", read_file(contrib + std::string("latmet.rules.yml")));
    write_file("prometheus.yml",
               output_of({"sed", "-e", "s/127.0.0.1:19747/" + server.address + "/", "-e",
                          "s/15s/1s/", contrib + std::string("prometheus.yml")}));
    ASSERT_CONTAINS(read_file("prometheus.yml"), "targets: [\"" + server.address + "\"]");
}

} // namespace

TEST(prometheus_adds_up_two_daemons_exactly) {
    for (const char *program : {"prometheus", "jq"})
        require_program(program);
    const Daemon quick("known", {"rpc", "2000", "900"});
    const Daemon slow("known", {"rpc", "40000", "95", "rpc", "2000000", "5"});
    const Server server;
    write_configuration(server);
    const Process prometheus({"prometheus", "--config.file=prometheus.yml",
                              "--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:0"});
    const auto log = [&] { return prometheus.err(); };
    const std::string address = await_match(log, "Listening on\" address=(127.0.0.1:[0-9]+)");
    await_match(log, "Server is ready");
    const auto query = [&](const std::string &expression) {
        const std::string answer = fetch("http://" + address + "/api/v1/query",
                                         {"--data-urlencode", "query=" + expression});
        return output_of({"jq", "--join-output", ".data.result[].value[1]"}, answer);
    };
    const auto quantile = [&](const std::string &rank) {
        return std::stod(query("histogram_quantile(" + rank +
                               ", sum by (le) (latmet_duration_seconds_bucket{timer='rpc'}))"));
    };

    await_match([&] { return query("sum(latmet_duration_seconds_count{daemon='known'})"); },
                "^1000$");
    ASSERT_TEXT(query("count(count by (pid, run) (latmet_duration_seconds_count))"), "2");
    ASSERT_TEXT(query("sum(latmet_slow_calls_total)"), "5");
    ck_assert_double_eq_tol(std::stod(query("sum(latmet_duration_seconds_sum)")), 15.6, 1e-9);
    ck_assert(quantile("0.5") > 0.001 && quantile("0.5") <= 0.0025);
    ck_assert(quantile("0.99") > 0.025 && quantile("0.99") <= 0.05);
    ck_assert(quantile("0.999") > 1 && quantile("0.999") <= 2.5);
    // The rules name series that the server really has.
    for (const char *rule : {"duration_seconds:p99_5m", "calls:rate5m", "slow_calls:rate5m"})
        await_match([&] { return query(std::string("count(daemon_timer:latmet_") + rule + ")"); },
                    "^1$");
}

TEST(the_rules_give_the_right_figures_and_alerts) {
    require_program("promtool");
    ASSERT_CONTAINS(
        output_of({"promtool", "test", "rules", contrib + std::string("latmet.rules.test.yml")}),
        "SUCCESS");
}
