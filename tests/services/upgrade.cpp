// A rolling upgrade, in which workers with the real library of 0.2.0 share a service with today's.
// `contrib/dev released` builds that library, and gives its folder in LATMET_TEST_OLD_LIBRARY.
#include "services/stage.hpp"

#include "support/every_key.hpp"
#include "tool/input/history.hpp"

#include <algorithm>
#include <cstdlib>

using namespace test;
namespace service = latmet::service;
namespace stats = latmet::stats;

namespace {

enum class Release { old, today };

Command worker(Release release, const std::string &script) {
    const char *old_library = getenv("LATMET_TEST_OLD_LIBRARY");
    if (old_library == nullptr)
        skip("LATMET_TEST_OLD_LIBRARY is not set");
    Command command = actor(script, "name=actor; labelled:limit=0s; log=none");
    std::replace(command.begin(), command.end(), actor_path, actor_path + "-shared");
    if (release == Release::old)
        command.insert(command.begin() + 1, std::string("LD_LIBRARY_PATH=") + old_library);
    return command;
}

// Only today's library records the boot.
Release writer_of(const std::string &path) {
    Release release = Release::old;
    change_figures(path, [&](const service::Figures &figures, latmet::Allocator) {
        release = figures.heading.boot != 0 ? Release::today : Release::old;
    });
    return release;
}

// Each call takes 7 µs. Any warning of the command fails the test.
void expect_calls(uint64_t count) {
    ASSERT_TEXT(rows("count,total", {"--filter=call", "pub"}),
                "call," + std::to_string(count) + ',' + std::to_string(count * 7000));
    const latmet::tool::Service service = the_service();
    ck_assert_uint_eq(service.epoch, 1);
    for (const latmet::tool::Timer &timer : service.total.timers)
        ck_assert_uint_eq(stats::count_of({timer.histogram.data(), timer.histogram.size()}),
                          timer.totals.count);
    uint64_t in_history = 0;
    latmet::tool::for_each_interval(service, {}, [&](const latmet::tool::Snapshot &window) {
        for (const latmet::tool::Timer &timer : window.timers)
            in_history += timer.path == "call" ? timer.totals.count : 0;
    });
    ck_assert_uint_eq(in_history, count);
}

} // namespace

TEST(each_release_compacts_the_shards_and_the_checkpoint_of_the_other) {
    const Process master(worker(Release::old, "tick touch up await never"));
    await_file("up");
    uint64_t calls = 0;
    for (const Release release : {Release::old, Release::today, Release::old, Release::today}) {
        output_of(worker(release, "workers 12 1 labelled one calls 10 7"));
        ck_assert(writer_of(service_files(".past").at(0)) == release);
        expect_calls(calls += 120);
    }
    ck_assert_uint_eq(the_service().total.slow_calls.size(), 48);
}

TEST(workers_of_both_releases_come_and_go_at_once) {
    const Process master(worker(Release::today, "calls 1 7 tick touch up await never"));
    await_file("up");
    const std::string script = "workers 60 3 calls 4 7 tick labelled one calls 6 7";
    Process old_workers(worker(Release::old, script));
    output_of(worker(Release::today, script));
    ck_assert_int_eq(old_workers.wait().status, 0);
    expect_calls(1201);
}

TEST(the_old_release_compacts_a_shard_whose_calls_have_every_key_of_today) {
    const Process master(worker(Release::old, "tick touch up await never"));
    await_file("up");
    output_of(worker(Release::today, "calls 10 7"));
    std::vector<std::string> shards = service_files(".share");
    std::erase_if(shards, [](const std::string &path) { return writer_of(path) == Release::old; });
    change_figures(shards.at(0), [](service::Figures &figures, latmet::Allocator allocator) {
        fill_every_key(figures.snapshot.slow_calls, "", allocator);
        fill_every_key(figures.snapshot.open, "", allocator);
    });
    output_of(worker(Release::old, "workers 12 1 calls 10 7"));
    ck_assert_int_ne(access(shards[0].c_str(), F_OK), 0);
    expect_calls(130);
    ASSERT_TEXT(the_service().total.slow_calls.at(0).holder_in, "holder_in");
}
