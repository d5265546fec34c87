#include "monitor/live_settings.hpp"

#include "format/numbers.hpp"
#include "log/lines.hpp"
#include "monitor/kept_text.hpp"
#include "settings/layers.hpp"
#include "store/site_settings.hpp"

#include <fcntl.h>
#include <unistd.h>

namespace latmet::monitor {
namespace {

// Of what was last found, good or bad. 0 stands for no rules.
constinit uint64_t last_finding;
constinit KeptText own_rules;

struct RulesFile {
    os::FileName name;
    Text content;
    settings::Problem fault;

    // A missing file has no content.
    void read(int directory, Allocator allocator) {
        const os::File file(
            os::open_file(directory, name.terminated(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK));
        if (file.error() != -ENOENT)
            fault << (file.error() == -ELOOP ? "it is a link" : read(file, allocator));
    }

    Text read(const os::File &file, Allocator allocator) {
        os::FileStatus status;
        const int error =
            file.error() != 0 ? file.error() : os::status_of(file.descriptor(), "", status);
        if (error != 0)
            return os::describe_error(error);
        if (const Text refusal = publish::why_settings_are_refused(status, geteuid());
            !refusal.empty())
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

    // By itself, so that a message has the file's own line numbers.
    bool is_good() {
        settings::Parser parser(content, settings::Keys::per_site);
        settings::Rule rule;
        while (fault.text().empty() && parser.next(rule, fault) == settings::Parsed::rule) {
        }
        if (!fault.text().empty())
            log::post_trouble("ignoring the live settings in", name.text(), fault.text());
        return fault.text().empty();
    }

    uint64_t finding() const { return hash_of(fault.text(), hash_of(content, 0)) + content.size; }
};

// Gives 0 or a negative errno.
int put_in_force(Text shared, Text own, settings::Problem &problem) {
    constexpr Text byte_order_mark = "\xef\xbb\xbf";
    own = own.after(own.starts_with(byte_order_mark) ? byte_order_mark.size : 0);
    os::Scratch memory;
    const size_t size = shared.size + 1 + own.size;
    char *buffer = memory.allocator().reserve<char>(size);
    void *place = KeptText::reserve(memory);
    if (buffer == nullptr || place == nullptr)
        return -ENOMEM;
    format::Output both({buffer, size});
    both << shared << '\n' << own;
    const int result = settings::change(settings::Layer::live, both.text(), problem);
    if (result == 0 && own.empty())
        own_rules.clear();
    else if (result == 0)
        own_rules.set(both.text().last(own.size), memory, place);
    store::apply_site_settings();
    return result;
}

} // namespace

void apply_live_settings(const publish::ServiceDirectory &service, uint64_t term_id, Text stem) {
    os::Scratch memory;
    RulesFile shared;
    shared.name << publish::rules_file;
    shared.read(service.descriptor(), memory.allocator());
    format::ShortString<31> heading;
    heading << publish::rules_heading << format::Hex{term_id, 16} << '\n';
    if (!shared.content.starts_with(heading.text()))
        shared.content = {};
    RulesFile own;
    own.name << stem << publish::settings_ending;
    if (stem.empty())
        own.content = own_rules.get();
    else
        own.read(service.outer(), memory.allocator());

    const uint64_t finding = shared.finding() << 32 ^ own.finding();
    if (finding == last_finding)
        return;
    settings::Problem problem;
    if (shared.is_good() && own.is_good() &&
        put_in_force(shared.content, own.content, problem) == -ENOMEM)
        return;
    last_finding = finding;
    if (!problem.text().empty())
        log::post_trouble("ignoring the live settings in", own.name.text(), problem.text());
}

void save_live_settings(int directory, Text stem) {
    Text content = own_rules.get();
    if (!content.empty())
        publish::replace_run_file(directory, stem, publish::settings_ending, os::write_text,
                                  &content);
}

} // namespace latmet::monitor
