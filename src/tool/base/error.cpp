#include "tool/base/error.hpp"

#include "os/files.hpp"
#include "tool/base/terminal.hpp"
#include "tool/base/text.hpp"

#include <cstdio>
#include <mutex>
#include <set>

namespace latmet::tool {

std::string Error::escaped(const std::string &message) {
    return printable(message);
}

Error system_failure(const std::string &subject, int error) {
    return Error("{}: {}", subject, view_of(os::describe_error(error)));
}

void warn(const std::string &message) {
    constexpr size_t most_remembered = 1000;
    static std::mutex mutex;
    static std::set<std::string> shown;
    const std::lock_guard lock(mutex);
    if (shown.size() == most_remembered)
        shown.clear();
    if (!shown.insert(message).second)
        return;
    Progress::erase();
    fprintf(stderr, "latmet: warning: %s\n", printable(message).c_str());
}

} // namespace latmet::tool
