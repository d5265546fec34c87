#include "tool/serve/metrics_routes.hpp"

#include "tool/serve/protobuf.hpp"
#include "tool/serve/scrape.hpp"

#include <cstdlib>
#include <sstream>

namespace latmet::tool {
namespace {

constexpr const char *text_type = "text/plain; version=0.0.4; charset=utf-8";

// Whether the Accept header gives protobuf a weight, and no lower one than text.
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

} // namespace

std::optional<Reply> answer_scrape(const Request &request,
                                   const std::vector<std::string> &targets) {
    // Always text: of a native histogram, Prometheus drops the series that existing rules use.
    if (request.path == "/metrics")
        return Reply(text_type, [&](format::Output &out) { write_process_metrics(out, targets); });
    if (request.path != "/metrics/services")
        return {};
    const bool protobuf = prefers_protobuf(request.accept);
    return Reply(protobuf ? PrometheusProtobuf::content_type : text_type, [&](format::Output &out) {
        write_service_metrics(out, targets, protobuf ? Encoding::protobuf : Encoding::text);
    });
}

} // namespace latmet::tool
