#include "live/prometheus_server.hpp"

#include "support/files.hpp"
#include "support/runner.hpp"

#include <unistd.h>

namespace test {
namespace {

Command set_up(const Server &server, Histograms histograms, const std::string &files) {
    for (const char *program : {"prometheus", "jq"})
        require_program(program);
    const std::string home = histograms == Histograms::native ? "native" : "classic";
    output_of({"mkdir", home});
    write_file(home + "/latmet.rules.yml",
               output_of({"sed", "-E",
                          R"(s/([[ ])1m/\13s/; s/([[ ])5m/\115s/g; s/([[ ])10m/\130s/g;)"
                          R"(s/([[ ])15m/\145s/)",
                          files + "/latmet.rules.yml"}));
    const std::string configuration =
        output_of({"sed", "s/127.0.0.1:19747/" + server.address + "/; s/15s/500ms/",
                   files + "/prometheus.yml"});
    ASSERT_CONTAINS(configuration, "targets: [\"" + server.address + "\"]");
    write_file(home + "/prometheus.yml", configuration);
    Command command{"prometheus", "--config.file=" + home + "/prometheus.yml",
                    "--storage.tsdb.path=" + home + "/data", "--web.listen-address=127.0.0.1:0",
                    "--scrape.discovery-reload-interval=100ms"};
    if (histograms == Histograms::native)
        command.emplace_back("--enable-feature=native-histograms,exemplar-storage");
    return command;
}

} // namespace

Prometheus::Prometheus(const Server &server, Histograms histograms, const std::string &files)
    : process_(set_up(server, histograms, files)) {
    const auto log = [&] { return process_.err(); };
    address_ = await_match(log, "Listening on\"[^\n]* address=(127.0.0.1:[0-9]+)");
    await_match(log, "Server is ready");
}

std::string Prometheus::query(const std::string &expression, const std::string &time) const {
    const std::string answer =
        fetch("http://" + address_ + "/api/v1/query",
              {"--data-urlencode", "query=" + expression, "--data", "time=" + time});
    return output_of(
        {"jq", "--join-output",
         R"([.data.result[] | [.metric[], .value[1]] | join(" ")] | sort | join("\n"))"},
        answer);
}

std::string Prometheus::exemplars(const std::string &expression) const {
    const std::string answer = fetch("http://" + address_ + "/api/v1/query_exemplars",
                                     {"--data-urlencode", "query=" + expression});
    return output_of({"jq", "--join-output", R"([.data[] | .seriesLabels.timer as $row
        | .exemplars[] | [$row, .labels.trace_id, .value] | join(" ")] | sort | join("\n"))"},
                     answer);
}

double Prometheus::number(const std::string &expression, const std::string &time) const {
    const std::string answer = query(expression, time);
    ck_assert_msg(lines_of(answer + '\n').size() == 1 && !answer.empty(), "%s gave \"%s\"",
                  expression.c_str(), answer.c_str());
    return std::stod(answer.substr(answer.rfind(' ') + 1));
}

void Prometheus::await(const std::string &expression, const std::string &answer) const {
    std::string seen;
    eventually([&] {
        usleep(100000); // each query starts two programs
        return (seen = query(expression)) == answer;
    });
    ASSERT_TEXT(expression + ":\n" + seen, expression + ":\n" + answer);
}

} // namespace test
