// A read-only HTTP server. No client can stall it, or make it hold much memory.
#pragma once

#include "format/output.hpp"

#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace latmet::tool {

constexpr const char *plain_text = "text/plain; charset=utf-8";

// A GET or a HEAD.
struct Request {
    std::string path;
    std::multimap<std::string, std::string> query; // with %-escapes decoded
    std::string accept;                            // the Accept header
    std::string user_agent;
};

// The body is compressed as it is written, and is held that way, since the text of a scrape can be
// larger than all the rest of the server's memory.
struct Reply {
    Reply(std::string content_type, std::string_view body, unsigned http_status = 200);
    Reply(std::string content_type, const std::function<void(format::Output &)> &write_body);

    std::string type;
    unsigned status = 200;
    std::string gzip;
    uint64_t plain_size = 0;
};

// The server calls this on any thread, but for one request at a time, so that memory does not grow
// with the number of clients. If it throws an Error, the client gets status 400.
using Routes = std::function<Reply(const Request &)>;

[[noreturn]] void serve_http(int listener, const Routes &routes);

} // namespace latmet::tool
