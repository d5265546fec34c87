// Lets the tests of release 0.1.0 run on today's shared library. It is compiled in that release's
// tree, whose tests looked inside the static one.
#include "latmet/latmet.h"
#include "record/snapshot.hpp"
#include "tool/input/parser.hpp"

#include <algorithm>
#include <list>

// Through JSON and that release's own parser, which must go on reading it.
bool latmet::record::take_snapshot(stats::Snapshot &snapshot, Allocator /*allocator*/) {
    std::string json;
    const auto append = [](const char *data, size_t size, void *text) {
        static_cast<std::string *>(text)->append(data, size);
        return 0;
    };
    if (latmet_write_callback(append, &json, LATMET_JSON) != 0)
        return false;
    const size_t size = json.size();
    json.append(tool::parser_padding, '\0');
    // The view points into both for as long as the test runs.
    static std::list<tool::Snapshot> parsed;
    static std::list<tool::SnapshotView> views;
    if (tool::parse_snapshot({json.data(), size}, parsed.emplace_back()))
        return false;
    snapshot = views.emplace_back(parsed.back()).get();
    return true;
}

namespace {

using Logger = void(int priority, const char *line, void *arg);

struct Wrapped {
    Logger *logger;
    void *arg;
};

// Lines may gain pairs at their end, and those tests compare whole lines.
void log_without_new_pairs(int priority, const char *line, void *wrapped) {
    std::string text = line;
    const size_t began = text.find(" began=");
    for (const char *key : {" runqueue_usec=", " in=", " steps=", " thread_name=", " thread="}) {
        if (key != std::string(" thread=") || !text.starts_with("Still running"))
            text.erase(std::min(text.find(key, began), text.size()));
    }
    static_cast<Wrapped *>(wrapped)->logger(priority, text.c_str(),
                                            static_cast<Wrapped *>(wrapped)->arg);
}

} // namespace

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {

int __real_latmet_set_logger(Logger *logger, void *arg);

int __wrap_latmet_set_logger(Logger *logger, void *arg) {
    return logger == nullptr
               ? __real_latmet_set_logger(nullptr, nullptr)
               : __real_latmet_set_logger(log_without_new_pairs, new Wrapped{logger, arg});
}
}
// NOLINTEND(bugprone-reserved-identifier)
