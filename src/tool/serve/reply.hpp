// What a route is asked, and what it gives back.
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
    std::multimap<std::string, std::string> query; // decoded
    std::string accept;                            // the header
};

// The body is compressed as it is written and held that way, since a scrape's text can be larger
// than all the rest of the server.
struct Reply {
    Reply(std::string content_type, std::string_view body, unsigned http_status = 200);
    Reply(std::string content_type, const std::function<void(format::Output &)> &write_body);

    std::string type;
    unsigned status = 200;
    std::string gzip;
    uint64_t plain_size = 0;
};

} // namespace latmet::tool
