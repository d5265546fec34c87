#include "tool/serve/reply.hpp"

#include "tool/base/packer.hpp"
#include "tool/base/text.hpp"

namespace latmet::tool {

Reply::Reply(std::string content_type, std::string_view body, unsigned http_status)
    : Reply(std::move(content_type), [&](format::Output &out) { out << text_of(body); }) {
    status = http_status;
}

Reply::Reply(std::string content_type, const std::function<void(format::Output &)> &write_body)
    : type(std::move(content_type)) {
    Packer packer(Z_BEST_SPEED);
    const auto drain = [](const char *data, size_t size, void *to) {
        static_cast<Packer *>(to)->add({data, size});
        return 0;
    };
    char buffer[16384];
    format::Output out({buffer, sizeof buffer}, drain, &packer);
    write_body(out);
    out.finish();
    gzip = packer.finish();
    plain_size = packer.plain_size();
}

} // namespace latmet::tool
