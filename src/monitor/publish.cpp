#include "monitor/publish.hpp"

#include "format/numbers.hpp"
#include "log/lines.hpp"
#include "monitor/live_settings.hpp"
#include "os/health.hpp"
#include "os/memory.hpp"
#include "publish/run_files.hpp"
#include "publish/run_lock.hpp"
#include "report/export.hpp"
#include "report/run.hpp"
#include "settings/values.hpp"

#include <fcntl.h>
#include <unistd.h>

namespace latmet::monitor {
namespace {

// Where a run's files go. It is worked out at each tick, since the user and the settings can
// change.
struct Place {
    char directory[2 * settings::max_path_size + 2];
    char stem[256];
    bool is_default;
    bool is_wanted;

    bool operator==(const Place &other) const {
        return Text(directory) == other.directory && Text(stem) == other.stem;
    }
};

constinit Place current_place{};
constinit publish::RunLock run_lock;
constinit bool failing;

// Gives false if there is no memory.
bool find_place(Place &place) {
    os::Scratch memory;
    stats::Source source;
    const bool has_source = report::read_source(source, memory.allocator());
    const uid_t uid = geteuid();
    format::Output stem({place.stem, sizeof place.stem - 1});
    publish::put_stem(stem, source, uid);

    const settings::InForce in_force;
    const settings::ProcessValues values = settings::process_values(in_force);
    const Text given = values.publish_directory;
    place.is_wanted = values.publish;
    format::Output directory({place.directory, sizeof place.directory - 1});
    place.is_default = given.empty();
    if (place.is_default)
        directory << publish::default_directory_prefix << format::Whole{uid};
    else
        directory << given;
    return has_source;
}

int open_directory(const Place &place) {
    return os::open_file(AT_FDCWD, place.directory,
                         O_PATH | O_DIRECTORY | (place.is_default ? O_NOFOLLOW : 0));
}

int open_or_make_directory(const Place &place) {
    const int descriptor = open_directory(place);
    if (descriptor != -ENOENT)
        return descriptor;
    // In a chroot with no /dev/shm, making one would put the snapshots on a disk.
    os::FileStatus status;
    if (place.is_default && os::status_of(AT_FDCWD, "/dev/shm", status) != 0)
        return descriptor;
    const int result = os::make_directory(place.directory, place.is_default ? 0700 : 0755);
    return result != 0 ? result : open_directory(place);
}

// Anyone can make a name in /dev/shm, so the default directory must be the user's own.
Text refusal_of(const os::File &directory, const Place &place) {
    if (place.is_default && (directory.error() == -ENOTDIR || directory.error() == -ELOOP))
        return "it is a link, or no directory";
    os::FileStatus status;
    int error = directory.error();
    if (error == 0 && place.is_default)
        error = os::status_of(directory.descriptor(), "", status);
    if (error != 0)
        return os::describe_error(error);
    return place.is_default && status.owner != geteuid() ? "it belongs to another user" : "";
}

int write_json(int descriptor, void * /*arg*/) {
    return report::take_and_write_snapshot(LATMET_JSON, os::write_all, &descriptor);
}

// Gives why it failed, or nothing.
Text publish_at(const Place &place) {
    if (place != current_place)
        withdraw();
    const os::File directory(open_or_make_directory(place));
    if (const Text refusal = refusal_of(directory, place); !refusal.empty())
        return refusal;
    const int at = directory.descriptor();
    if (!run_lock.is_in_place(at, place.stem)) {
        if (const int error = run_lock.take(at, place.stem))
            return os::describe_error(error);
        current_place = place;
        publish::prune_dead_runs(at, place.stem);
        save_live_settings(at, place.stem);
    }
    apply_live_settings(at, place.stem);
    const int error =
        publish::replace_run_file(at, place.stem, publish::snapshot_ending, write_json, nullptr);
    return error != 0 ? os::describe_error(error) : "";
}

} // namespace

bool is_publishing_wanted() {
    return settings::process_values(settings::InForce()).publish;
}

void publish_run() {
    if (!is_publishing_wanted())
        return withdraw();
    const uint64_t failures_before = os::health.failures.get();
    Place place{};
    const bool found = find_place(place);
    // Turned off just now, it names no directory, and that must not be taken for the default one.
    if (!place.is_wanted)
        return withdraw();
    const Text fault = found ? publish_at(place) : os::describe_error(ENOMEM);
    // A failed system call has been counted already, and a refusal has not.
    if (!fault.empty() && os::health.failures.get() == failures_before)
        os::health.failures.add(1);
    if (!fault.empty() && !failing)
        log::post_trouble("cannot publish to", place.directory, fault);
    failing = !fault.empty();
}

void withdraw() {
    if (!run_lock.is_taken())
        return;
    const os::File directory(open_directory(current_place));
    if (directory.error() == 0)
        publish::remove_run_files(directory.descriptor(), current_place.stem);
    run_lock.release();
}

void forget_published_files() {
    run_lock.forget();
    failing = false;
}

} // namespace latmet::monitor
