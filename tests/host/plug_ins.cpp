// Plug-ins that come and go. This program's own copy of latmet is static, so nothing but a plug-in
// keeps the shared library loaded.
#include "host/host.hpp"

#include <dlfcn.h>
#include <fcntl.h>

using namespace test;

namespace {

class PlugIn {
public:
    explicit PlugIn(const std::string &name, int flags = RTLD_LOCAL)
        : handle_(dlopen(path_of(name).c_str(), RTLD_NOW | flags)) {
        ck_assert_msg(handle_ != nullptr, "%s", dlerror());
        configure("log=none");
    }
    PlugIn(const PlugIn &) = delete;
    ~PlugIn() { dlclose(handle_); }

    static bool is_loaded(const std::string &name) {
        return dlopen(path_of(name).c_str(), RTLD_NOW | RTLD_NOLOAD) != nullptr;
    }

    void call(int times) const {
        for (int i = 0; i < times; i++)
            function<void()>("plug_in_call")();
    }

    void configure(const char *settings) const {
        ck_assert_int_eq(function<int(const char *)>("plug_in_configure")(settings), 0);
    }

    void expect_calls(const std::string &row, int count) const {
        const int file = creat("export", 0600);
        ck_assert_int_eq(function<int(int)>("plug_in_write")(file), 0);
        close(file);
        ASSERT_CONTAINS(read_file("export"), "latmet_duration_seconds_count{timer=\"" + row +
                                                 "\"} " + std::to_string(count) + "\n");
    }

private:
    static std::string path_of(const std::string &name) {
        return BUILD_ROOT "/tests/host/libplug-in-" + name + ".so";
    }

    template <class Function>
    Function *function(const char *name) const {
        return reinterpret_cast<Function *>(dlsym(handle_, name));
    }

    void *handle_;
};

} // namespace

TEST(a_plug_in_is_unloaded_and_reloaded_under_a_worker_and_keeps_one_row) {
    {
        const Threads worker(1, [] {
            PlugIn("shared").call(3);
            ck_assert(!PlugIn::is_loaded("shared"));
            PlugIn("shared").call(2);
        });
    }
    const PlugIn again("shared");
    again.expect_calls("in_plug_in", 5);
    again.expect_calls("plug_in_call", 5);
    again.expect_calls("loaded", 3);
    again.expect_calls("unloaded", 2);
}

TEST(the_monitor_forks_and_exit_outlive_the_plug_in_that_began_them) {
    for (const char *kind : {"shared", "static-a"}) {
        const int status = status_of_child([&] {
            {
                const PlugIn plug_in(kind);
                plug_in.configure("publish=runs; period=1ms; report=report");
                plug_in.call(1);
            }
            ck_assert(eventually([] { return run_files_in("runs").size() == 2; }));
            ck_assert_int_eq(status_of_child([] {}), 0);
            exit(EXIT_SUCCESS);
        });
        ck_assert_int_eq(status, 0);
        ASSERT_CONTAINS(read_file("report"), "a label in the plug-in's memory");
        ck_assert_int_eq(unlink("report"), 0);
        ck_assert(run_files_in("runs").empty());
    }
}

TEST(static_copies_and_the_shared_library_are_independent_in_one_process) {
    const PlugIn shared("shared", RTLD_GLOBAL);
    const PlugIn a("static-a", RTLD_GLOBAL);
    const PlugIn b("static-b", RTLD_GLOBAL);
    const auto call_all = [&] {
        LATMET_SCOPE("host");
        shared.call(1);
        a.call(2);
        b.call(3);
    };
    const auto expect_rounds = [&](int rounds) {
        shared.expect_calls("in_plug_in", rounds);
        a.expect_calls("in_plug_in", 2 * rounds);
        b.expect_calls("in_plug_in", 3 * rounds);
        ASSERT_TEXT(Snapshot().paths(), "host");
    };
    { const Threads workers(4, call_all); }
    expect_rounds(4);
    const int status = status_of_child([&] {
        call_all();
        expect_rounds(1);
    });
    ck_assert_int_eq(status, 0);

    a.configure("enabled=off");
    a.call(1);
    b.call(1);
    a.expect_calls("in_plug_in", 8);
    b.expect_calls("in_plug_in", 13);
}

TEST(a_process_with_two_monitors_ends_once_its_own_threads_have) {
    skip_if_instrumented("has threads of its own, or does not follow this");
    const int status = status_of_child([] {
        configure("monitor=on; period=10ms");
        PlugIn("static-a").configure("monitor=on; period=10ms");
        ck_assert_uint_eq(thread_count(), 5);
        atexit([] { _exit(3); });
        pthread_exit(nullptr);
    });
    ck_assert_int_eq(status, 3);
}

TEST(cpp_plug_ins_that_share_an_inline_function_have_their_own_rows_and_unload) {
    {
        const PlugIn a("inline-static-a");
        const PlugIn b("inline-static-b");
        const PlugIn shared("inline-shared");
        a.call(2);
        b.call(1000);
        shared.call(3);
        for (const char *row : {"in_method", "send"}) {
            a.expect_calls(row, 2);
            b.expect_calls(row, 1000);
            shared.expect_calls(row, 3);
        }
    }
    ck_assert(!PlugIn::is_loaded("inline-shared"));
}
