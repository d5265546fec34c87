// A service's directory, for the runs that keep it and the command that reads it. The protocol is
// in docs/services.md.
#pragma once

#include "service/format.hpp"
#include "service/run_files.hpp"

namespace latmet::service {

constexpr Text service_ending = ".service";
constexpr const char *rules_file = "rules";
constexpr const char *compactor_lock_file = "lock";
constexpr const char *damaged_file = "damaged";

// The first line of the rules, with its line end.
struct RulesHeading : format::ShortString<31> {
    explicit RulesHeading(uint64_t epoch_id);
};

// A file whose name begins with a epoch.
struct Entry {
    enum Kind : uint8_t {
        start,              // T.start
        checkpoint,         // T.past
        history_point,      // T.SECOND.moment
        draft,              // T.SECOND.draft
        shard,              // T.PID.RUN.K.share
        shard_temporary,    // T.PID.RUN.K.tmp, on its way to being a shard
        compactor_temporary // T.PID.RUN.K.keep, on its way to being one of the compactor's files
    };
    Kind kind = start;
    uint64_t epoch = 0;
    uint64_t second = 0;
    uint64_t pid = 0;
    Text run = {};
    uint64_t join_number = 0; // K: how often the run had joined before
    Text name = {};           // once it has been listed; a NUL follows it

    bool parse(Text file);
    bool is_before(const Entry &other) const;
    Entry as(Kind other) const;
};

struct EntryName : os::FileName {
    explicit EntryName(const Entry &entry);
};

// Whole numbers in file names.
bool parse_number(Text text, uint64_t &number);
// Takes off what comes before the next dot, and the dot.
Text next_part(Text &rest);

// The directory at one instant. Shares are in the order of their runs, and the rest in time order.
struct Listing {
    uint64_t epoch = 0; // the current one, or 0 if there is none
    Slice<Entry> entries;

    Slice<Entry> of(Entry::Kind kind) const;
    const Entry *newest(Entry::Kind kind, uint64_t of_epoch) const;
    // Whether its run has joined again since.
    bool is_superseded(const Entry &shard) const;
};

class ServiceDirectory : os::Guard {
public:
    enum class Opening { existing, made_if_missing };

    // `name` is encoded, and must last. `outer` is the publish directory.
    ServiceDirectory(int outer, Text name, uint32_t uid, Opening opening = Opening::existing);

    // -EPERM if it belongs to someone else.
    int error() const { return error_; }
    int descriptor() const { return file_.descriptor(); }
    int outer() const { return outer_; }
    Text name() const { return name_; }
    uint32_t uid() const { return uid_; }

    void put_directory_name(format::Output &out) const;
    // Of the run that a shard belongs to.
    void put_stem(format::Output &out, const Entry &shard) const;

    int list(Listing &listing, Allocator allocator) const;
    bool has(const Entry &entry) const;
    int open(const Entry &entry) const;
    int remove(const Entry &entry) const;
    // 0 if the epoch has no start.
    uint64_t identity_of(uint64_t epoch) const;

    int read(const Entry &entry, Text &bytes, Allocator allocator) const;
    int read_heading(const Entry &entry, Heading &heading, Allocator allocator) const;

    // Writes `entry` by way of `temporary`, if `may_write` agrees once that exists. So whoever
    // takes the right away, and then removes the temporary file, knows that no write will follow.
    int write(const Entry &entry, const Entry &temporary, Text bytes,
              bool (*may_write)(const void *arg), const void *arg) const;

    // Ask this before reading the shard: if the lock is free by then, the shard is its last.
    LockState lock_of(const Entry &shard, const Listing &listing) const;
    bool has_live_run(const Listing &listing) const;

private:
    int open_directory(Opening opening) const;

    int outer_;
    Text name_;
    uint32_t uid_;
    os::File file_;
    int error_;
};

// Gives false unless `directory` is NAME.UID.service.
bool parse_service_name(Text directory, Text &name, uint32_t &uid);

// The whole of a regular file. Any other kind is -EBADMSG.
int read_figures_file(const os::File &file, Text &bytes, Allocator allocator);

// Adds to a shard's heading what its lock tells.
void settle(Heading &heading, const LockState &lock);

// Of a service with no run left.
bool has_crashed(const Heading &heading);

} // namespace latmet::service
