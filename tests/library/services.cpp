// The library's part in a service, so that it runs under the sanitizers and on other targets too.
// tests/services has the rest, through the command.
#include "library/fixture.hpp"
#include "os/memory.hpp"
#include "service/service_files.hpp"
#include "service/sums.hpp"
#include "support/files.hpp"
#include "support/process.hpp"

#include <fcntl.h>
#include <set>
#include <unistd.h>

using namespace test;
namespace service = latmet::service;
namespace stats = latmet::stats;

namespace {

// Of the checkpoint and the shards, once no run is at work.
const stats::Snapshot &total(latmet::Allocator allocator) {
    const latmet::os::File outer(latmet::os::open_file(AT_FDCWD, "runs", O_RDONLY));
    const service::ServiceDirectory service(outer.descriptor(), "daemon", geteuid());
    service::Listing listing;
    ck_assert_int_eq(service.list(listing, allocator), 0);
    auto *adder =
        new (allocator.reserve<service::Adder>(1)) service::Adder(allocator, service::Scale::fine);
    for (const service::Entry &entry : listing.entries) {
        latmet::Text bytes;
        if (entry.kind != service::Entry::checkpoint && entry.kind != service::Entry::shard)
            continue;
        ck_assert_int_eq(service.read(entry, bytes, allocator), 0);
        ck_assert_int_eq(adder->add(bytes, {}, false), 0);
    }
    return adder->finish()->snapshot;
}

template <class Value>
void expect_distinct_tags(const Value &value) {
    if constexpr (stats::HasKeys<Value>) {
        std::set<uint16_t> tags;
        stats::for_each_key(
            [&](auto key, const auto &member) {
                ck_assert_msg(tags.insert(service::tag_of(key.hash)).second, "rename %s", key.name);
                expect_distinct_tags(member);
            },
            value);
    } else if constexpr (requires { value.begin(); }) {
        expect_distinct_tags(std::remove_cvref_t<decltype(*value.begin())>());
    }
}

} // namespace

TEST(no_two_keys_of_a_struct_have_the_same_tag) {
    expect_distinct_tags(stats::Snapshot());
    expect_distinct_tags(service::Heading());
}

TEST(workers_that_exit_or_flush_leave_exact_figures) {
    // A history point compacts early, so the number of files would depend on the time of day.
    use_fake_clock_and_log("publish=runs; monitor=off; name=daemon; limit=off; history=off");
    for (uint64_t worker = 1; worker <= 20; worker++) {
        const pid_t child = fork();
        if (child == 0) {
            scope_taking("request", worker * ms, "label");
            LATMET_COUNT("jobs", worker);
            if (worker % 2 == 0)
                exit(0);
            _exit(latmet_flush());
        }
        ck_assert_int_eq(wait_for_child(child), 0);
    }
    latmet::os::Scratch memory;
    const stats::Snapshot &sum = total(memory.allocator());
    ck_assert_uint_eq(sum.sources, 20);
    ck_assert_uint_eq(sum.counters[0].value, 210);
    const stats::Timer &timer = sum.timers[0];
    ASSERT_SUM(timer.totals.total_ns, 210 * ms);
    ck_assert_uint_eq(stats::count_of(timer.histogram), 20);
    ck_assert_double_eq_tol(timer.totals.stddev_ns, 5766281.3, 1);
    ck_assert_uint_eq(timer.slowest[0].ns, 20 * ms);
    ck_assert_uint_lt(files_in("runs/" + files_in("runs").at(0)).size(), 16);
}

TEST(a_run_whose_lock_was_removed_begins_a_new_shard_with_only_its_new_calls) {
    use_fake_clock_and_log("publish=runs; monitor=off; name=daemon; limit=1ns; log=none");
    for (int round = 0; round < 3; round++) {
        scope_taking("request", ms, "label");
        latmet_tick();
        unlink(("runs/" + run_files_in("runs").at(1)).c_str());
    }
    latmet::os::Scratch memory;
    const stats::Snapshot &sum = total(memory.allocator());
    ck_assert_uint_eq(sum.timers[0].totals.count, 3);
    ck_assert_uint_eq(stats::count_of(sum.timers[0].histogram), 3);
    take_lines();
}

TEST(rows_past_the_bound_of_a_sum_keep_their_calls_in_other) {
    latmet::os::Scratch memory;
    service::Adder adder(memory.allocator(), service::Scale::fine);
    for (size_t row = 0; row < service::max_rows_in_sum + 5; row++) {
        const std::string name = std::to_string(row);
        stats::Counter counter{{name.data(), name.size()}, 1};
        ck_assert(memory.allocator().keep(counter.path));
        service::Figures part;
        part.snapshot.counters = {&counter, 1};
        adder.add(part, false);
    }
    const stats::Snapshot &sum = adder.finish()->snapshot;
    ck_assert_uint_eq(sum.counters.size, service::max_rows_in_sum + 1);
    ck_assert(sum.counters[service::max_rows_in_sum].path == "(other)");
    ck_assert_uint_eq(sum.counters[service::max_rows_in_sum].value, 5);
}

TEST(a_flush_does_nothing_unless_publishing_and_gives_the_cause_of_a_failure) {
    use_fake_clock_and_log();
    ck_assert_int_eq(latmet_flush(), 0);
    write_file("runs", "");
    configure("publish=runs; monitor=off; log=none");
    errno = EDOM;
    ck_assert_int_eq(latmet_flush(), -ENOTDIR);
    ck_assert_int_eq(errno, EDOM);
    ASSERT_TEXT(latmet_error(), "cannot publish: Not a directory");
    take_lines();
}
