#pragma once

#include "tool/base/fmt.hpp"

#include <stdexcept>
#include <string>

namespace latmet::tool {

// Bad usage or input. The command prints the message and exits with status 2. The message may hold
// a user's text, so its control characters are escaped here.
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

// Writes to standard error, with control characters escaped. A repeated message is shown once.
void warn(const std::string &message);

} // namespace latmet::tool
