#include "tool/input/search.hpp"

#include "service/service_files.hpp"
#include "tool/base/error.hpp"
#include "tool/base/text.hpp"

#include <cerrno>
#include <charconv>
#include <fcntl.h>
#include <filesystem>
#include <unistd.h>

namespace latmet::tool {
namespace {

constexpr std::string_view default_prefix{service::default_directory_prefix.data,
                                          service::default_directory_prefix.size};

bool is_default_directory(std::string_view path) {
    return path.starts_with(default_prefix) && is_number(path.substr(default_prefix.size()));
}

std::vector<std::string> default_directories() {
    if (geteuid() != 0)
        return {fmt::format("{}{}", default_prefix, geteuid())};
    std::vector<std::string> directories;
    std::error_code ignored;
    const std::filesystem::path parent = std::filesystem::path(default_prefix).parent_path();
    for (const auto &entry : std::filesystem::directory_iterator(parent, ignored)) {
        if (is_default_directory(entry.path().native()))
            directories.push_back(entry.path());
    }
    return directories;
}

} // namespace

Search::Search(const std::string &target) {
    const size_t slash = target.rfind('/');
    if (is_directory(target)) {
        directories = {target};
    } else if (slash != std::string::npos && is_directory(target.substr(0, slash + 1))) {
        directories = {target.substr(0, std::max<size_t>(slash, 1))};
        wanted = target.substr(slash + 1);
    } else {
        directories = default_directories();
        wanted = target;
    }
}

bool Search::wants_name(std::string_view encoded) const {
    os::FileName name;
    service::put_name(name, text_of(wanted));
    return wanted.empty() || view_of(name.text()) == encoded;
}

std::optional<Stem> Stem::parse(std::string_view stem) {
    Text rest = text_of(stem);
    Stem parts;
    parts.name = view_of(service::next_part(rest));
    uint64_t uid = 0;
    if (!service::parse_number(service::next_part(rest), parts.pid) ||
        !service::parse_number(service::next_part(rest), uid) || rest.empty())
        return {};
    parts.uid = static_cast<uint32_t>(uid);
    parts.run = view_of(rest);
    return parts;
}

std::string decoded_name(std::string_view encoded) {
    std::string name;
    for (size_t i = 0; i < encoded.size(); i++) {
        auto byte = static_cast<unsigned char>(encoded[i]);
        if (byte == '%' && i + 2 < encoded.size()) {
            std::from_chars(&encoded[i + 1], &encoded[i + 1] + 2, byte, 16);
            i += 2;
        }
        name += static_cast<char>(byte);
    }
    return name;
}

bool is_number(std::string_view text) {
    return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

bool is_directory(const std::string &path) {
    std::error_code ignored;
    return std::filesystem::is_directory(path, ignored);
}

int open_run_directory(const std::string &path) {
    const bool is_default = is_default_directory(path);
    const int directory = os::open_file(AT_FDCWD, path.c_str(),
                                        O_RDONLY | O_DIRECTORY | (is_default ? O_NOFOLLOW : 0));
    os::FileStatus status;
    if (directory < 0 || !is_default ||
        (os::status_of(directory, "", status) == 0 &&
         std::to_string(status.owner) == path.substr(default_prefix.size())))
        return directory;
    close(directory);
    return -EPERM;
}

} // namespace latmet::tool
