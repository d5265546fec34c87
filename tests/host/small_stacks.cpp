// Holds every entry point, and exit, to the amount of the caller's stack that latmet(7) states.
// Each scene is a new process's first use of latmet, and takes the slowest paths that it can.
#include "host/host.hpp"
#include "latmet/locks.h"

#include <algorithm>
#include <fcntl.h>
#include <filesystem>
#include <sstream>
#include <sys/mman.h>

using namespace test;

namespace {

constexpr size_t stated_kib = 10;
constexpr char paint = 0x5a;

// A scene's process shares this with the test, which looks at it once that process has exited.
struct Shared {
    alignas(4096) char stack[size_t{256} * 1024];
    const char *scenes_frame;
    const char *called[128]; // the names of the entry points that any scene has called
};
Shared *shared;

void note_call(const char *name) {
    for (const char *&place : shared->called) {
        if (place == nullptr || place == name) {
            place = name;
            return;
        }
    }
}

#define CALL(entry_point, ...) (note_call(#entry_point), entry_point(__VA_ARGS__))

void be_slow() {
    usleep(1100);
}

void use_scopes() {
    latmet_scope_ outer = CALL(latmet_scope_begin_, CALL(latmet_literal_site_, "outer"), 0);
    CALL(latmet_scope_label, "label");
    latmet_scope_ inner = latmet_scope_begin_(CALL(latmet_get_site, "inner"), 0);
    CALL(latmet_scope_trace, "4bf92f3577b34da6a3ce929d0e0e4736");
    CALL(latmet_scope_label_n, "label", 5);
    CALL(latmet_scope_fail);
    be_slow();
    CALL(latmet_scope_end_, &inner);
    latmet_scope_end_(&outer);
}

void use_spans() {
    latmet_span span = CALL(latmet_begin, latmet_get_site("span"));
    latmet_span second = LATMET_BEGIN("span");
    latmet_span third = LATMET_BEGIN("span");
    CALL(latmet_span_label, &span, "label");
    CALL(latmet_span_trace, &span, "4bf92f3577b34da6a3ce929d0e0e4736");
    CALL(latmet_span_label_n, &second, "label", 5);
    CALL(latmet_span_fail, &span);
    CALL(latmet_span_stage, &span, latmet_get_site("first"));
    be_slow();
    CALL(latmet_span_stage, &span, latmet_get_site("last"));
    be_slow();
    CALL(latmet_end, &span);
    CALL(latmet_end_limit, &second, 1);
    CALL(latmet_cancel, &third);
}

void use_records() {
    CALL(latmet_record, latmet_get_site("recorded"), sec);
    be_slow();
    CALL(latmet_record_failed, latmet_get_site("recorded"), sec);
    CALL(latmet_count, latmet_get_site("counter"), 1);
}

void use_classic_timers() {
    static latmet_timer_ timer;
    static latmet_site *cache;
    CALL(latmet_timer_start_, &timer);
    be_slow();
    CALL(latmet_timer_end_, &timer, &cache, "classic", "classic", 1);
    CALL(latmet_timer_watch_, &timer, latmet_get_site("function"));
    be_slow();
    CALL(latmet_timer_finish_, &timer, cache, "classic", 1);
    latmet_timer_watch_(&timer, latmet_get_site("function"));
    CALL(latmet_timer_unwatch_, &timer);
    CALL(latmet_timer_stop_, &timer);
    CALL(latmet_timer_report_, &timer, &cache, "classic", "classic", 1);
}

void use_latency_timers() {
    static latmet_metric_ metric;
    static timespec start;
    const auto closed = [](latmet_metric_ *, uint64_t, uint32_t, uint64_t, uint64_t) {};
    CALL(latmet_latency_start_, &metric, &start, "latency");
    be_slow();
    CALL(latmet_latency_finish_, &metric, &start, 1, closed);
    latmet_latency_start_(&metric, &start, "latency");
    be_slow();
    CALL(latmet_latency_end_, &metric, &start, 1, closed);
}

void use_locks() {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    CALL(latmet_lock_, latmet_get_site("lock"), &mutex, LATMET_MUTEX_, EBUSY);
    LATMET_SCOPE("wait");
    CALL(latmet_lock_wait_begin_, &mutex, LATMET_MUTEX_);
    be_slow();
    CALL(latmet_lock_wait_end_);
    CALL(latmet_guard_wait_begin_, &mutex, nullptr, LATMET_READING_);
    CALL(latmet_lock_wait_end_);
    CALL(latmet_scope_waits_for, &mutex);
    CALL(latmet_hold_begin, &mutex);
    CALL(latmet_hold_exclusive_, &mutex);
    CALL(latmet_hold_end, &mutex);
}

void use_controls() {
    CALL(latmet_version);
    CALL(latmet_set_clock, nullptr, nullptr);
    CALL(latmet_configure, "limit=nonsense");
    CALL(latmet_error);
    use_records();
    latmet_configure("name=moved; re*ed:limit=1.5ms");
    latmet_tick();
    CALL(
        latmet_set_logger, [](int, const char *, void *) {}, nullptr);
    use_records();
    latmet_configure("name=moved_again; publish=off");
}

void use_readers() {
    use_scopes();
    LATMET_SCOPE("open");
    static latmet_stats stats{};
    stats.size = sizeof stats;
    CALL(latmet_get_stats, "outer", &stats);
    for (const latmet_format format : {LATMET_TEXT, LATMET_JSON, LATMET_PROMETHEUS}) {
        CALL(latmet_write, STDERR_FILENO, format);
        CALL(
            latmet_write_callback, [](const char *, size_t, void *) { return 0; }, nullptr, format);
    }
}

// This leaves by _exit, and so is also a crashed run for later ones to clear away.
void tick_while_stuck() {
    use_scopes();
    LATMET_SCOPE("stuck");
    be_slow();
    CALL(latmet_tick);
    latmet_tick();
}

void flush() {
    use_scopes();
    CALL(latmet_flush);
}

void leave() {
    use_scopes();
    LATMET_SCOPE("abandoned");
    be_slow();
    exit(EXIT_SUCCESS);
}

void leave_amid_damaged_files() {
    use_spans();
    exit(EXIT_SUCCESS);
}

void leave_with_nowhere_to_write() {
    latmet_configure("publish=stderr.txt/publish; report=stderr.txt/report");
    use_scopes();
    latmet_tick();
    exit(EXIT_SUCCESS);
}

// A fork child's first call drops its parent's statistics, and copies the open scopes.
void use_records_after_fork() {
    use_records();
}

struct Scene {
    const char *name;
    void (*play)();
    int runs = 1; // enough runs of one scene make one of them the compactor
};

#define SCENE(function, ...)                                                                       \
    Scene {                                                                                        \
#function, function, __VA_ARGS__                                                           \
    }

constexpr Scene scenes[] = {SCENE(use_scopes),
                            SCENE(use_spans),
                            SCENE(use_records),
                            SCENE(use_classic_timers),
                            SCENE(use_latency_timers),
                            SCENE(use_locks),
                            SCENE(use_controls),
                            SCENE(use_readers),
                            SCENE(tick_while_stuck, 12),
                            SCENE(flush, 10),
                            SCENE(leave, 10),
                            SCENE(leave_amid_damaged_files, 10),
                            SCENE(leave_with_nowhere_to_write),
                            SCENE(use_records_after_fork)};

void play_on_shared_stack(const Scene &scene) {
    const auto run = [](void *given) -> void * {
        shared->scenes_frame = static_cast<const char *>(__builtin_frame_address(0));
        static_cast<const Scene *>(given)->play();
        _exit(EXIT_SUCCESS);
    };
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, shared->stack, sizeof shared->stack);
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, &attributes, run, const_cast<Scene *>(&scene)), 0);
    sleep_for_good();
}

size_t stack_used_by(const Scene &scene, const std::string &settings) {
    memset(shared->stack, paint, sizeof shared->stack);
    const int status = status_of_child([&] {
        setenv("LATMET", settings.c_str(), 1);
        dup2(open("stderr.txt", O_WRONLY | O_CREAT, 0600), STDERR_FILENO);
        if (scene.play != use_records_after_fork)
            play_on_shared_stack(scene);
        LATMET_SCOPE("parent");
        _exit(status_of_child([&] { play_on_shared_stack(scene); }));
    });
    ck_assert_msg(status == 0, "%s ended with %d", scene.name, status);
    const char *deepest = std::find_if(std::begin(shared->stack), std::end(shared->stack),
                                       [](char byte) { return byte != paint; });
    return static_cast<size_t>(shared->scenes_frame - deepest);
}

using Files = std::filesystem::recursive_directory_iterator;

void damage_shards(const std::string &directory) {
    for (const auto &file : Files(directory)) {
        if (file.path().extension() == ".share")
            write_file(file.path(), "damaged");
    }
}

bool has_checkpoint(const std::string &directory) {
    return std::any_of(Files(directory), Files(),
                       [](const auto &file) { return file.path().extension() == ".past"; });
}

void expect_every_entry_point_called() {
    std::istringstream words(read_file(SOURCE_ROOT "/src/api/latmet.map"));
    for (std::string word; words >> word;) {
        const auto is_it = [&](const char *name) {
            return name && name + std::string(";") == word;
        };
        ck_assert_msg(!word.starts_with("latmet_") || std::ranges::any_of(shared->called, is_it),
                      "no scene calls %s", word.c_str());
    }
}

void expect_scenes_to_fit(const std::string &own_settings) {
    skip_if_instrumented("enlarges frames");
    shared = static_cast<Shared *>(
        mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
    ck_assert(shared != MAP_FAILED);
    std::string excesses;
    for (const Scene &scene : scenes) {
        const std::string directory = scratch_directory() + "/" + scene.name;
        std::string settings = own_settings;
        settings += "; publish=" + directory;
        settings += "; limit=1us; stuck=1us; every=1ms; cause=on; stack=all; loop=on";
        size_t most = 0;
        for (int run = 0; run < scene.runs; run++) {
            most = std::max(most, stack_used_by(scene, settings));
            if (scene.play == leave_amid_damaged_files && run == 0)
                damage_shards(directory);
        }
        ck_assert_msg(scene.runs == 1 || has_checkpoint(directory), "no %s compacted", scene.name);
        if (most > stated_kib * 1024)
            excesses += std::string(scene.name) + " used " + std::to_string(most) + " bytes\n";
    }
    ASSERT_TEXT(excesses, "");
    expect_every_entry_point_called();
    ASSERT_CONTAINS(read_file(SOURCE_ROOT "/man/latmet.7"),
                    "at most " + std::to_string(stated_kib) + " KiB of the calling thread's stack");
}

} // namespace

TEST(every_entry_point_fits_the_stated_stack_with_the_monitor) {
    expect_scenes_to_fit("monitor=on; log=stderr; report=report.json");
}

TEST(every_entry_point_fits_the_stated_stack_when_it_writes_to_stderr) {
    expect_scenes_to_fit("monitor=off; log=stderr; report=stderr");
}

TEST(every_entry_point_fits_the_stated_stack_when_it_calls_syslog) {
    use_private_dev();
    expect_scenes_to_fit("monitor=off; log=syslog; report=report.txt");
}

TEST(a_thread_with_a_stack_of_16_kib_can_tick_and_exit_in_the_run_that_compacts) {
    skip_if_instrumented("enlarges frames");
    for (int run = 0; run < 10; run++) {
        const int status = status_of_child([] {
            configure("publish=runs; monitor=off; log=none");
            const auto tick_and_exit = [] {
                LATMET_RECORD("call", ms);
                latmet_tick();
                exit(EXIT_SUCCESS);
            };
            const Threads one(1, tick_and_exit, size_t{16} * 1024);
        });
        ck_assert_int_eq(status, 0);
    }
    ck_assert(has_checkpoint("runs"));
}
