#pragma once

#include "tool/base/fmt.hpp"

#include <stdexcept>
#include <string>

namespace latmet::tool {

// Bad usage or input: one message, and exit status 2. It may hold users' text, which is escaped
// here.
class Error : public std::runtime_error {
public:
    template <class... Arguments>
    explicit Error(fmt::format_string<Arguments...> message, Arguments &&...arguments)
        : runtime_error(escaped(fmt::format(message, std::forward<Arguments>(arguments)...))) {}

private:
    static std::string escaped(const std::string &message);
};

// "SUBJECT: No such file or directory". The errno may have either sign.
Error system_failure(const std::string &subject, int error);

// Goes to standard error, escaped. A message is shown once, however often a loop meets its cause.
void warn(const std::string &message);

} // namespace latmet::tool
