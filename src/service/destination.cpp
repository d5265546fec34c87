#include "service/destination.hpp"

#include "format/numbers.hpp"
#include "os/user.hpp"
#include "report/run.hpp"
#include "service/losses.hpp"
#include "settings/values.hpp"

#include <fcntl.h>
#include <sys/stat.h>

namespace latmet::service {

bool Destination::find(uint32_t user, stats::Source &source, Allocator allocator) {
    *this = {};
    const bool has_source = report::read_source(source, allocator);
    uid = user;
    format::Output stem_output({stem, sizeof stem - 1});
    put_stem(stem_output, source, uid);

    const settings::InForce in_force;
    const settings::ProcessValues values = settings::process_values(in_force);
    is_wanted = values.publish;
    is_default = values.publish_directory.empty();
    format::Output path({directory, sizeof directory - 1});
    if (is_default)
        path << default_directory_prefix << format::Whole{uid};
    else
        path << values.publish_directory;
    return has_source;
}

Text Destination::name() const {
    Text rest = stem;
    return next_part(rest);
}

int Destination::open() const {
    return os::open_file(AT_FDCWD, directory, O_PATH | O_DIRECTORY | (is_default ? O_NOFOLLOW : 0));
}

int Destination::open_or_make() const {
    const int descriptor = open();
    if (descriptor != -ENOENT)
        return descriptor;
    // In a chroot with no /dev/shm, making one would put the snapshots on a disk.
    os::FileStatus status;
    if (is_default && os::status_of(AT_FDCWD, "/dev/shm", status) != 0)
        return descriptor;
    // A default directory with another owner than its name says would be refused for good. That
    // happens to a user that has no ID in its namespace, and after setfsuid.
    if (is_default && os::user_is_unmapped())
        return -EPERM;
    if (const int error = os::make_directory(AT_FDCWD, directory, is_default ? 0700 : 0755))
        return error;
    if (is_default && os::status_of(AT_FDCWD, directory, status) == 0 && status.owner != uid) {
        os::remove_directory(AT_FDCWD, directory);
        return -EPERM;
    }
    return open();
}

Text Destination::refusal_of(const os::File &opened) const {
    if (!is_default)
        return {};
    if (opened.error() == -ENOTDIR || opened.error() == -ELOOP)
        return "it is a link, or no directory";
    if (opened.error() != 0)
        return {};
    os::FileStatus status;
    if (const int error = os::status_of(opened.descriptor(), "", status))
        return os::describe_error(error);
    return status.owner != uid ? "it belongs to another user" : "";
}

// The process may be out of descriptors, so this checks the directories' owners by their paths.
int Destination::leave_gap() const {
    os::Path path;
    path << directory << (is_default ? "" : "/.");
    os::FileStatus outer;
    if (const int error = os::status_of(AT_FDCWD, path.terminated(), outer))
        return error;
    if (!S_ISDIR(outer.mode) || (is_default && outer.owner != uid))
        return -EPERM;
    path << '/' << name() << '.' << format::Whole{uid} << service_ending;
    os::FileStatus service;
    const bool is_new = os::status_of(AT_FDCWD, path.terminated(), service) == -ENOENT &&
                        os::make_directory(AT_FDCWD, path.text(), 0755) == 0;
    if (is_new)
        os::status_of(AT_FDCWD, path.terminated(), service);
    if (S_ISDIR(service.mode) && may_use_service(service, outer, uid))
        return leave_new_gap(path);
    if (is_new)
        os::remove_directory(AT_FDCWD, path.terminated());
    return -EPERM;
}

} // namespace latmet::service
