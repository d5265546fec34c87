#include "tool/base/terminal.hpp"

#include "os/time.hpp"
#include "tool/base/fmt.hpp"
#include "tool/base/text.hpp"

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <sys/ioctl.h>
#include <unistd.h>

namespace latmet::tool {
namespace {

std::atomic<size_t> progress_width;

std::string_view variable(const char *name) {
    const char *value = getenv(name);
    return value != nullptr ? value : "";
}

} // namespace

Screen Screen::of(int descriptor) {
    if (isatty(descriptor) == 0)
        return {};
    winsize size{};
    ioctl(descriptor, TIOCGWINSZ, &size);
    return {size.ws_col != 0 ? size.ws_col : 80U,
            variable("NO_COLOR").empty() && variable("TERM") != "dumb"};
}

std::string Screen::styled(const std::string &text, Style style) const {
    static constexpr int codes[] = {0, 1, 2, 31, 32};
    if (!colour || style == Style::plain)
        return text;
    return fmt::format("\x1b[{}m{}\x1b[0m", codes[static_cast<size_t>(style)], text);
}

Progress::Progress()
    : due_ns_(isatty(STDERR_FILENO) != 0 ? os::monotonic_ns() + 500 * millisecond : never) {}

void Progress::update(const std::string &name, uint64_t done, uint64_t size) {
    if (os::monotonic_ns() < due_ns_)
        return;
    due_ns_ = os::monotonic_ns() + 100 * millisecond;
    const std::string amount = size != 0
                                   ? fmt::format("{}%", lesser<uint64_t>(done * 100 / size, 100))
                                   : fmt::format("{} MiB", done >> 20);
    const std::string line = shortened(fmt::format("Reading {}: {}", printable(name), amount),
                                       Screen::of(STDERR_FILENO).width - 1);
    erase();
    fputs(line.c_str(), stderr);
    progress_width = width_of(line);
}

void Progress::erase() {
    if (const size_t width = progress_width.exchange(0))
        fprintf(stderr, "\r%*s\r", static_cast<int>(width), "");
}

} // namespace latmet::tool
