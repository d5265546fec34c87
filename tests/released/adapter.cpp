// Lets the tests of an earlier release run on today's shared library. They were written to look
// inside their own static library. `contrib/dev released` compiles this file in the release's tree.
#include "latmet/latmet.h"
#include "tool/input/parser.hpp"

#if __has_include("record/snapshot.hpp")
#include "record/snapshot.hpp"
#define TAKE_SNAPSHOT latmet::record::take_snapshot
constexpr bool is_first_release = true;
#else
#include "report/snapshot.hpp"
#define TAKE_SNAPSHOT latmet::report::take_snapshot
constexpr bool is_first_release = false;
#endif

#include <algorithm>
#include <list>

// Today's library writes JSON, and the release's own parser must be able to read it.
bool TAKE_SNAPSHOT(stats::Snapshot &snapshot, Allocator /*allocator*/) {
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

// A line may gain pairs at its end, but the tests of 0.1.0 compare whole lines.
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
    return logger == nullptr || !is_first_release
               ? __real_latmet_set_logger(logger, arg)
               : __real_latmet_set_logger(log_without_new_pairs, new Wrapped{logger, arg});
}
}
// NOLINTEND(bugprone-reserved-identifier)
