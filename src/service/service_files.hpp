// The files in a service's directory, which its runs write and the command reads. docs/services.md
// has the protocol.
#pragma once

#include "service/format.hpp"
#include "service/run_files.hpp"

namespace latmet::service {

constexpr Text service_ending = ".service";
constexpr const char *rules_file = "rules";
constexpr const char *compactor_lock_file = "lock";
constexpr const char *damaged_file = "damaged";
constexpr const char *new_gap_file = "gap";
constexpr const char *worst_calls_file = "worst";

// The first line of the rules file, with its line end. It names the epoch that the rules are for.
struct RulesHeading : format::ShortString<31> {
    explicit RulesHeading(uint64_t epoch_id);
};

// A file whose name begins with the number of an epoch, T.
struct Entry {
    enum Kind : uint8_t {
        start,               // T.start
        checkpoint,          // T.past
        history_point,       // T.SECOND.moment
        draft,               // T.SECOND.draft, a history point that is partly added up
        checkpoint_receipt,  // T.summed, which says that the epoch has a checkpoint
        shard,               // T.PID.RUN.K.share
        shard_temporary,     // T.PID.RUN.K.tmp
        compactor_temporary, // T.PID.RUN.K.keep
        shard_receipt,       // T.PID.RUN.K.wrote, which says that the shard is still needed
        stall,               // T.PID.RUN.K.stall, where K counts the run's stall files
        crash                // T.PID.RUN.K.crash
    };
    Kind kind = start;
    uint64_t epoch = 0;
    uint64_t second = 0;
    uint64_t pid = 0;
    Text run = {};
    uint64_t join_number = 0; // K: 1 for the run's first shard, 2 for its next, and so on
    Text name = {};           // once it has been listed; a NUL follows it

    bool parse(Text file);
    bool is_before(const Entry &other) const;
    Entry as(Kind other) const;
    // See losses.hpp.
    bool is_gap() const { return kind == shard && pid == 0; }
    // See incidents.hpp.
    bool is_incident() const { return kind == stall || kind == crash; }
    bool is_receipt() const { return kind == checkpoint_receipt || kind == shard_receipt; }
};

struct EntryName : os::FileName {
    explicit EntryName(const Entry &entry);
};

// Whole numbers in file names.
bool parse_number(Text text, uint64_t &number);
// Returns the text before the next dot, and moves `rest` past that dot.
Text next_part(Text &rest);

// The directory at one instant. Shards are in the order of their runs, and the rest in time order.
struct Listing {
    uint64_t epoch = 0; // the current one, or 0 if there is none
    Slice<Entry> entries;
    bool has_new_gap = false;

    Slice<Entry> of(Entry::Kind kind) const;
    Slice<Entry> incidents() const;
    const Entry *newest(Entry::Kind kind, uint64_t of_epoch) const;
    bool has(const Entry &entry) const;
    // Whether the shard's run has a later shard. `shard` must be one of `entries`.
    bool is_superseded(const Entry &shard) const;
};

class ServiceDirectory : os::Guard {
public:
    enum class Opening { existing, made_if_missing };

    // `name` is encoded, and must outlive this object. `outer` is the publish directory.
    ServiceDirectory(int outer, Text name, uint32_t uid, Opening opening = Opening::existing);

    // -EPERM if it belongs to someone else.
    int error() const { return error_; }
    int descriptor() const { return file_.descriptor(); }
    int outer() const { return outer_; }
    Text name() const { return name_; }
    uint32_t uid() const { return uid_; }

    void put_directory_name(format::Output &out) const;
    // Writes the stem of the shard's run.
    void put_stem(format::Output &out, const Entry &shard) const;

    int list(Listing &listing, Allocator allocator) const;
    bool has(const Entry &entry) const;
    int open(const Entry &entry) const;
    // Whether `opened`, the result of `open`, is still what the entry's name stands for.
    bool is_current(const Entry &entry, const os::File &opened) const;
    // Makes an empty file. These two return 0 also if there was nothing to do.
    int create(const Entry &entry) const;
    int remove(const Entry &entry) const;
    // A number that tells this epoch from any other, even after the directory was wiped. It is 0 if
    // the epoch has no start file.
    uint64_t identity_of(uint64_t epoch) const;

    int read(const Entry &entry, Text &bytes, Allocator allocator) const;
    int read(const char *name, Text &bytes, Allocator allocator) const;
    int read_heading(const Entry &entry, Heading &heading, Allocator allocator) const;

    // Creates `temporary`, asks `may_write` whether the writer still has its lock, and then writes
    // and renames. Whoever finds that lock lost removes the temporary file, so no late write can
    // follow.
    int write(const char *name, const Entry &temporary, Text bytes,
              bool (*may_write)(const void *arg), const void *arg) const;

    // Call this before reading the shard: if the lock is free, the shard will not change again.
    LockState lock_of(const Entry &shard, const Listing &listing) const;
    bool has_live_run(const Listing &listing) const;

private:
    int open_directory(Opening opening);

    int outer_;
    Text name_;
    uint32_t uid_;
    bool is_new_ = false;
    os::File file_;
    int error_;
};

// Whether a service's directory can be trusted to be that of `uid`. Another owner is accepted
// unless anyone can write to the publish directory, `outer`.
bool may_use_service(const os::FileStatus &service, const os::FileStatus &outer, uint32_t uid);

// A file's size in whole pages, or 0 if there is no such file.
uint64_t space_taken(const ServiceDirectory &service, const char *name);

// Gives false unless `directory` is NAME.UID.service.
bool parse_service_name(Text directory, Text &name, uint32_t &uid);

// Reads all of a regular file. Any other kind of file gives -EBADMSG.
int read_figures_file(const os::File &file, Text &bytes, Allocator allocator);

} // namespace latmet::service
