#include "service/live_settings.hpp"

#include "log/sink.hpp"
#include "service/kept_text.hpp"
#include "service/member.hpp"
#include "settings/layers.hpp"
#include "store/site_settings.hpp"

#include <fcntl.h>

namespace latmet::service {
namespace {

// A hash of the two files as they were last read, good or bad. It is 0 for no rules.
constinit uint64_t last_finding;
// Copies of the rules in force, for when the run gets new files.
constinit KeptText own_rules;
constinit KeptText shared_rules;
constinit uint32_t shared_rules_uid; // of the service that they came from

struct RulesFile {
    os::FileName name;
    Text content;
    settings::Problem fault;

    // A missing file has no content.
    void read(int directory, uint32_t uid, Allocator allocator) {
        const os::File file(
            os::open_file(directory, name.terminated(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK));
        if (file.error() != -ENOENT)
            fault << (file.error() == -ELOOP ? "it is a link" : read(file, uid, allocator));
    }

    Text read(const os::File &file, uint32_t uid, Allocator allocator) {
        os::FileStatus status;
        const int error =
            file.error() != 0 ? file.error() : os::status_of(file.descriptor(), "", status);
        if (error != 0)
            return os::describe_error(error);
        if (const Text refusal = why_settings_are_refused(status, uid); !refusal.empty())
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

    // Each file is checked by itself, so that a message has the file's own line numbers.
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

// Gives false, and no content, unless the file is for this epoch.
bool read_shared(RulesFile &file, const ServiceDirectory &service, uint64_t epoch_id,
                 Allocator allocator) {
    file.name << rules_file;
    file.read(service.descriptor(), service.uid(), allocator);
    if (!file.content.starts_with(RulesHeading(epoch_id).text()))
        file.content = {};
    return !file.content.empty();
}

bool has_rules_of_former_user(const ServiceDirectory &service) {
    return service.uid() != shared_rules_uid && !shared_rules.get().empty();
}

// Returns the texts joined, or empty text if there is no memory.
Text joined(Text first, Text between, Text last, Allocator allocator) {
    const size_t size = first.size + between.size + last.size;
    char *buffer = allocator.reserve<char>(size);
    if (buffer == nullptr)
        return {};
    format::Output out({buffer, size});
    return (out << first << between << last).text();
}

// A restarted daemon may be recording nothing because of rules that its operator thinks are gone.
// Only its first process says so, or a pre-fork server would log a line for every worker.
void log_if_taken_over(Text rules, const ServiceDirectory &service, Allocator allocator) {
    if (rules.empty() || !shared_rules.get().empty() || !is_stranger_to(service))
        return;
    const size_t size = 2 * rules.size;
    char *buffer = allocator.reserve<char>(size);
    if (buffer == nullptr)
        return;
    format::Output list({buffer, size});
    for (const char byte : rules.first(rules.size - (rules.ends_with("\n") ? 1 : 0)))
        list << (byte == '\n' ? Text("; ") : Text(&byte, 1));
    log::post_trouble("taking over the rules", list.text(),
                      "latmet set gave them to this service earlier, and latmet set --clear "
                      "removes them");
}

} // namespace

void bring_rules_along(const ServiceDirectory &service, uint64_t epoch_id, const Entry &temporary) {
    if (!has_rules_of_former_user(service))
        return;
    os::Scratch memory;
    RulesFile present;
    Text content =
        joined(RulesHeading(epoch_id).text(), {}, shared_rules.get(), memory.allocator());
    if (content.empty() || read_shared(present, service, epoch_id, memory.allocator()))
        return;
    os::replace_file(service.descriptor(), rules_file, EntryName(temporary).terminated(),
                     os::write_text, &content);
}

void apply_live_settings(const ServiceDirectory &service, uint64_t epoch_id, Text stem) {
    os::Scratch memory;
    RulesFile shared;
    if (!read_shared(shared, service, epoch_id, memory.allocator()) &&
        has_rules_of_former_user(service))
        return;
    RulesFile own;
    own.name << stem << settings_ending;
    if (stem.empty())
        own.content = own_rules.get();
    else
        own.read(service.outer(), service.uid(), memory.allocator());

    const uint64_t finding = shared.finding() << 32 ^ own.finding();
    if (finding == last_finding)
        return;
    settings::Problem problem;
    if (shared.is_good() && own.is_good()) {
        constexpr Text byte_order_mark = "\xef\xbb\xbf";
        const Text own_text =
            own.content.after(own.content.starts_with(byte_order_mark) ? byte_order_mark.size : 0);
        const Text both = joined(shared.content, "\n", own_text, memory.allocator());
        const int error =
            both.empty() ? -ENOMEM : settings::change(settings::Layer::live, both, problem);
        if (error == -ENOMEM)
            return;
        if (error == 0)
            own_rules.copy(own_text);
        const Text shared_text = shared.content.after(RulesHeading(epoch_id).text().size);
        log_if_taken_over(shared_text, service, memory.allocator());
        shared_rules.copy(shared_text);
        shared_rules_uid = service.uid();
        store::apply_site_settings();
    }
    last_finding = finding;
    if (!problem.text().empty())
        log::post_trouble("ignoring the live settings in", own.name.text(), problem.text());
}

void save_live_settings(int directory, Text stem) {
    Text content = own_rules.get();
    if (!content.empty())
        replace_run_file(directory, stem, settings_ending, os::write_text, &content);
}

} // namespace latmet::service
