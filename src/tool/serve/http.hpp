// A read-only HTTP server that no client can hold up or make large.
#pragma once

#include "tool/serve/reply.hpp"

namespace latmet::tool {

// It is given one request at a time, so that memory does not grow with the number of clients, but
// on any thread. An Error is answered with status 400.
using Routes = std::function<Reply(const Request &)>;

[[noreturn]] void serve_http(int listener, const Routes &routes);

} // namespace latmet::tool
