#include "monitor/live_settings.hpp"

#include "log/lines.hpp"
#include "os/memory.hpp"
#include "publish/run_files.hpp"
#include "report/run.hpp"
#include "settings/layers.hpp"

#include <unistd.h>

namespace latmet::monitor {
namespace {

// What was last found, good or bad. All zero stands for no file.
struct Finding {
    uint64_t size = 0;
    uint32_t content_hash = 0;
    uint32_t fault_hash = 0;

    friend bool operator==(const Finding &, const Finding &) = default;
};

constinit Finding last_finding;

// Gives why it cannot be used, or nothing. A missing file has no content.
Text read_content(int directory, Text stem, Allocator allocator, Text &content) {
    const os::File file(publish::open_run_file(directory, stem, publish::settings_ending));
    if (file.error() == -ENOENT)
        return {};
    if (file.error() == -ELOOP)
        return "it is a link";
    os::FileStatus status;
    const int error =
        file.error() != 0 ? file.error() : os::status_of(file.descriptor(), "", status);
    if (error != 0)
        return os::describe_error(error);
    if (const Text refusal = publish::why_settings_are_refused(status, geteuid()); !refusal.empty())
        return refusal;
    const auto size = static_cast<size_t>(status.size);
    char *buffer = allocator.make<char>(size);
    const long count =
        buffer != nullptr ? os::read_file(file.descriptor(), {buffer, size}) : -ENOMEM;
    if (count < 0)
        return os::describe_error(static_cast<int>(count));
    content = {buffer, static_cast<size_t>(count)};
    return {};
}

// Gives false if there is no memory.
bool copy_live_rules(Allocator allocator, Text &content) {
    const settings::InForce in_force;
    if (in_force.rules(settings::Layer::live).empty())
        return true;
    char *buffer = allocator.reserve<char>(publish::max_live_settings_size);
    if (buffer == nullptr)
        return false;
    format::Output out({buffer, publish::max_live_settings_size});
    for (const settings::Rule &rule : in_force.rules(settings::Layer::live))
        out << rule << '\n';
    content = out.text();
    return true;
}

} // namespace

void apply_live_settings(int directory, Text stem) {
    os::Scratch memory;
    Text content;
    Text fault = read_content(directory, stem, memory.allocator(), content);
    const Finding finding{content.size, hash_of(content, 0), hash_of(fault, 0)};
    if (finding == last_finding)
        return;
    settings::Problem problem;
    if (fault.empty()) {
        const int result = settings::change(settings::Layer::live, content, problem);
        if (result == -ENOMEM)
            return;
        report::apply_site_settings();
        fault = problem.text();
    }
    last_finding = finding;
    if (!fault.empty())
        log::post_trouble("ignoring the live settings in",
                          publish::RunFileName(stem, publish::settings_ending).text(), fault);
}

void save_live_settings(int directory, Text stem) {
    // Until a file is found, the rules in force stay.
    last_finding = {};
    os::Scratch memory;
    Text content;
    if (!copy_live_rules(memory.allocator(), content) || content.empty())
        return;
    const auto write = [](int descriptor, void *text) {
        return os::write_all(static_cast<Text *>(text)->data, static_cast<Text *>(text)->size,
                             &descriptor);
    };
    publish::replace_run_file(directory, stem, publish::settings_ending, write, &content);
}

} // namespace latmet::monitor
