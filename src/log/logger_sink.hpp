// The sink that a host installs with latmet_set_logger.
#pragma once

#include "os/lock.hpp"

namespace latmet::log {

using Logger = void(int priority, const char *line, void *arg);

class LoggerSink {
public:
    void set(Logger *logger, void *arg) {
        const os::LockGuard guard(changing_);
        logger_and_arg_.write({os::word_of(logger), os::word_of(arg)});
    }

    bool is_set() const {
        os::Versioned<2>::Words words;
        return logger_and_arg_.read(words) && words[0] != 0;
    }

    // Returns false if the host has no logger, so that the line must go to another sink.
    bool write(int priority, const char *line) const {
        os::Versioned<2>::Words words;
        if (!logger_and_arg_.read(words))
            return true; // the logger is being replaced over and over, and the line is lost
        if (words[0] != 0)
            os::pointer_in<Logger>(words[0])(priority, line, os::pointer_in<void>(words[1]));
        return words[0] != 0;
    }

private:
    os::Versioned<2> logger_and_arg_;
    os::Lock changing_;
};

} // namespace latmet::log
