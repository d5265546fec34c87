#include "service/service_files.hpp"

#include "format/numbers.hpp"
#include "stats/sort.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace latmet::service {
namespace {

using format::Whole;

constexpr Text endings[] = {"start", "past", "moment", "draft", "summed", "share",
                            "tmp",   "keep", "wrote",  "stall", "crash"};

constexpr int reading_flags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK;

bool has_second(Entry::Kind kind) {
    return kind == Entry::history_point || kind == Entry::draft;
}

bool has_run(Entry::Kind kind) {
    return kind >= Entry::shard;
}

struct Writing {
    Text bytes;
    bool (*may_write)(const void *arg);
    const void *arg;
};

} // namespace

bool parse_number(Text text, uint64_t &number) {
    number = 0;
    for (const char digit : text) {
        if (digit < '0' || digit > '9')
            return false;
        number = number * 10 + static_cast<uint64_t>(digit - '0');
    }
    return !text.empty() && text.size <= 18 && (text[0] != '0' || text.size == 1);
}

Text next_part(Text &rest) {
    size_t size = 0;
    while (size < rest.size && rest[size] != '.')
        size++;
    const Text part = rest.first(size);
    rest = rest.after(size + 1);
    return part;
}

bool Entry::parse(Text file) {
    *this = {};
    name = file;
    for (const Text &ending : endings) {
        if (file.ends_with(ending))
            kind = static_cast<Kind>(&ending - endings);
    }
    if (!parse_number(next_part(file), epoch) || epoch == 0 ||
        (has_second(kind) && !parse_number(next_part(file), second)))
        return false;
    if (has_run(kind)) {
        const bool has_pid = parse_number(next_part(file), pid);
        run = next_part(file);
        if (!has_pid || run.size != 16 || !parse_number(next_part(file), join_number))
            return false;
    }
    return file == endings[kind] && second < uint64_t{1} << 34;
}

bool Entry::is_before(const Entry &other) const {
    if (kind != other.kind)
        return kind < other.kind;
    if (run != other.run)
        return memcmp(run.data, other.run.data, run.size) < 0;
    if (join_number != other.join_number)
        return join_number < other.join_number;
    return epoch != other.epoch ? epoch < other.epoch : second < other.second;
}

Entry Entry::as(Kind other) const {
    Entry entry = *this;
    entry.kind = other;
    entry.name = {};
    return entry;
}

RulesHeading::RulesHeading(uint64_t epoch_id) {
    *this << "# term " << format::Hex{epoch_id, 16} << '\n';
}

EntryName::EntryName(const Entry &entry) {
    *this << Whole{entry.epoch} << '.';
    if (has_second(entry.kind))
        *this << Whole{entry.second} << '.';
    if (has_run(entry.kind))
        *this << Whole{entry.pid} << '.' << entry.run << '.' << Whole{entry.join_number} << '.';
    *this << endings[entry.kind];
}

Slice<Entry> Listing::of(Entry::Kind kind) const {
    Slice<Entry> found;
    for (Entry &entry : entries) {
        if (entry.kind == kind && found.size++ == 0)
            found.data = &entry;
    }
    return found;
}

Slice<Entry> Listing::incidents() const {
    size_t count = 0;
    while (count < entries.size && entries[entries.size - 1 - count].is_incident())
        count++;
    return {entries.end() - count, count};
}

const Entry *Listing::newest(Entry::Kind kind, uint64_t of_epoch) const {
    const Entry *found = nullptr;
    for (const Entry &entry : entries)
        found = entry.kind == kind && entry.epoch == of_epoch ? &entry : found;
    return found;
}

bool Listing::has(const Entry &entry) const {
    size_t low = 0;
    for (size_t high = entries.size; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (entries[middle].is_before(entry))
            low = middle + 1;
        else
            high = middle;
    }
    return low < entries.size && !entry.is_before(entries[low]);
}

bool Listing::is_superseded(const Entry &shard) const {
    const Entry *next = &shard + 1;
    return next != entries.end() && next->kind == shard.kind && next->run == shard.run;
}

// Owners may be mapped, as for a container's user seen from outside, or for root on NFS.
bool may_use_service(const os::FileStatus &service, const os::FileStatus &outer, uint32_t uid) {
    return service.owner == uid || (outer.mode & S_IWOTH) == 0;
}

ServiceDirectory::ServiceDirectory(int outer, Text name, uint32_t uid, Opening opening)
    : outer_(outer), name_(name), uid_(uid), file_(open_directory(opening)), error_(file_.error()) {
    os::FileStatus status;
    if (error_ == 0)
        error_ = os::status_of(descriptor(), "", status);
    if (error_ != 0 || status.owner == uid)
        return;
    // A daemon in a user namespace has one ID in the name and another as the owner. A reader can
    // still trust its own files, and root's.
    if (opening == Opening::existing && (status.owner == 0 || status.owner == geteuid()))
        return;
    os::FileStatus around;
    error_ = os::status_of(outer, "", around);
    if (error_ != 0 || may_use_service(status, around, uid))
        return;
    error_ = -EPERM;
    // As after setfsuid. The directory would be refused for good.
    if (is_new_) {
        os::FileName directory;
        put_directory_name(directory);
        os::remove_directory(outer, directory.terminated());
    }
}

int ServiceDirectory::open_directory(Opening opening) {
    os::FileName name;
    put_directory_name(name);
    const auto open = [&] {
        return os::open_file(outer_, name.terminated(), O_PATH | O_DIRECTORY | O_NOFOLLOW);
    };
    const int descriptor = open();
    if (descriptor != -ENOENT || opening == Opening::existing)
        return descriptor;
    const int error = os::make_directory(outer_, name.text(), 0755);
    is_new_ = error == 0;
    return error != 0 ? error : open();
}

void ServiceDirectory::put_directory_name(format::Output &out) const {
    out << name_ << '.' << Whole{uid_} << service_ending;
}

void ServiceDirectory::put_stem(format::Output &out, const Entry &shard) const {
    out << name_ << '.' << Whole{shard.pid} << '.' << Whole{uid_} << '.' << shard.run;
}

int ServiceDirectory::list(Listing &listing, Allocator allocator) const {
    Slice<Text> names;
    if (const int error = os::list_directory(descriptor(), allocator, names))
        return error;
    listing = {0, {allocator.make<Entry>(names.size + 1), 0}};
    if (listing.entries.data == nullptr)
        return -ENOMEM;
    for (const Text name : names) {
        Entry &entry = listing.entries[listing.entries.size];
        listing.has_new_gap = listing.has_new_gap || name == new_gap_file;
        if (!entry.parse(name))
            continue;
        // A run of 0.2.0 does not see incident files, and must find the same epoch.
        if (!entry.is_incident())
            listing.epoch = greater(listing.epoch, entry.epoch);
        listing.entries.size++;
    }
    stats::sort(listing.entries, [](const Entry &a, const Entry &b) { return a.is_before(b); });
    return 0;
}

bool ServiceDirectory::has(const Entry &entry) const {
    os::FileStatus status;
    return os::status_of(descriptor(), EntryName(entry).terminated(), status) == 0;
}

int ServiceDirectory::open(const Entry &entry) const {
    return os::open_file(descriptor(), EntryName(entry).terminated(), reading_flags);
}

bool ServiceDirectory::is_current(const Entry &entry, const os::File &opened) const {
    os::FileStatus status;
    const bool exists = os::status_of(descriptor(), EntryName(entry).terminated(), status) == 0;
    if (opened.error() != 0)
        return exists == (opened.error() != -ENOENT);
    return exists && os::is_open_on(opened.descriptor(), status);
}

int ServiceDirectory::create(const Entry &entry) const {
    const os::File file(os::open_file(descriptor(), EntryName(entry).terminated(),
                                      O_WRONLY | O_CREAT | O_EXCL, os::lasting_file_mode));
    return file.error() == -EEXIST ? 0 : file.error();
}

int ServiceDirectory::remove(const Entry &entry) const {
    const int error = os::remove_file(descriptor(), EntryName(entry).terminated());
    return error == -ENOENT ? 0 : error;
}

uint64_t ServiceDirectory::identity_of(uint64_t epoch) const {
    os::FileStatus status;
    if (os::status_of(descriptor(), EntryName({Entry::start, epoch}).terminated(), status) != 0)
        return 0;
    return ((status.modified_ns + epoch) * 0x9e3779b97f4a7c15 + (status.inode << 1)) | 1;
}

int ServiceDirectory::read(const Entry &entry, Text &bytes, Allocator allocator) const {
    return read(EntryName(entry).terminated(), bytes, allocator);
}

int ServiceDirectory::read(const char *name, Text &bytes, Allocator allocator) const {
    return read_figures_file(os::File(os::open_file(descriptor(), name, reading_flags)), bytes,
                             allocator);
}

int ServiceDirectory::read_heading(const Entry &entry, Heading &heading,
                                   Allocator allocator) const {
    const os::File file(open(entry));
    if (file.error() != 0)
        return file.error();
    char preamble[preamble_size] = {};
    if (const long count = os::read_file(file.descriptor(), {preamble, sizeof preamble}); count < 0)
        return static_cast<int>(count);
    const size_t size = heading_size({preamble, sizeof preamble});
    if (size == 0)
        return -EBADMSG;
    char *bytes = allocator.reserve<char>(size);
    if (bytes == nullptr)
        return -ENOMEM;
    memcpy(bytes, preamble, sizeof preamble);
    const long count =
        os::read_file(file.descriptor(), {bytes + preamble_size, size - preamble_size});
    if (count < 0)
        return static_cast<int>(count);
    return decode_heading({bytes, preamble_size + static_cast<size_t>(count)}, heading, allocator);
}

int ServiceDirectory::write(const char *name, const Entry &temporary, Text bytes,
                            bool (*may_write)(const void *arg), const void *arg) const {
    if (bytes.empty() || bytes.size > max_figures_size)
        return -ENOMEM;
    Writing writing{bytes, may_write, arg};
    const auto fill = [](int file, void *given) {
        Writing &job = *static_cast<Writing *>(given);
        return job.may_write(job.arg) ? os::write_text(file, &job.bytes) : -ENOENT;
    };
    return os::replace_file(descriptor(), name, EntryName(temporary).terminated(), fill, &writing);
}

LockState ServiceDirectory::lock_of(const Entry &shard, const Listing &listing) const {
    if (shard.is_gap() || listing.is_superseded(shard))
        return {};
    os::FileName stem;
    put_stem(stem, shard);
    return state_of_lock(outer_, stem.text());
}

bool ServiceDirectory::has_live_run(const Listing &listing) const {
    for (const Entry &shard : listing.of(Entry::shard)) {
        if (lock_of(shard, listing).is_held)
            return true;
    }
    return false;
}

uint64_t space_taken(const ServiceDirectory &service, const char *name) {
    constexpr uint64_t page = 4096;
    os::FileStatus status;
    os::status_of(service.descriptor(), name, status);
    return (status.size + page - 1) / page * page;
}

bool parse_service_name(Text directory, Text &name, uint32_t &uid) {
    name = next_part(directory);
    uint64_t number = 0;
    const bool is_good = parse_number(next_part(directory), number) && number <= UINT32_MAX;
    uid = static_cast<uint32_t>(number);
    return is_good && directory == service_ending.after(1);
}

int read_figures_file(const os::File &file, Text &bytes, Allocator allocator) {
    os::FileStatus status;
    const int error =
        file.error() != 0 ? file.error() : os::status_of(file.descriptor(), "", status);
    if (error != 0)
        return error == -ELOOP ? -EBADMSG : error;
    if (!S_ISREG(status.mode) || status.size > max_figures_size || status.size == 0)
        return -EBADMSG;
    const auto size = static_cast<size_t>(status.size);
    char *buffer = allocator.reserve<char>(size);
    const long count =
        buffer != nullptr ? os::read_file(file.descriptor(), {buffer, size}) : -ENOMEM;
    if (count < 0)
        return static_cast<int>(count);
    bytes = {buffer, static_cast<size_t>(count)};
    return 0;
}

} // namespace latmet::service
