#include "stacks/subjects.hpp"

#include "os/sampling.hpp"
#include "os/thread_facts.hpp"
#include "os/threads.hpp"
#include "stacks/stacks.hpp"

#include <dlfcn.h>
#include <mutex>

namespace test {

namespace os = latmet::os;

namespace {

struct Log {
    std::mutex lock;
    std::vector<std::string> lines;
};

// It is never destroyed, since latmet writes lines until the process ends.
Log *volatile the_log;

} // namespace

void watch_with(const std::string &settings) {
    the_log = new Log;
    set_logger([log = the_log](const char *line) {
        const std::lock_guard guard(log->lock);
        log->lines.emplace_back(line);
    });
    configure("stuck=20ms; period=10ms; burst=1000000;" + settings);
}

std::vector<std::string> logged(const std::string &part) {
    const std::lock_guard guard(the_log->lock);
    std::vector<std::string> found;
    for (const std::string &line : the_log->lines) {
        if (line.find(part) != std::string::npos)
            found.push_back(line);
    }
    return found;
}

std::string await_line(const std::string &part) {
    if (!eventually([&] { return !logged(part).empty(); })) {
        std::string all;
        for (const std::string &line : logged(""))
            all += line + "\n";
        ASSERT_CONTAINS(all, part);
    }
    return logged(part).front();
}

std::string stack_on(const std::string &line) {
    const std::string key = " stack=\"";
    const size_t at = line.find(key);
    return at == std::string::npos
               ? ""
               : line.substr(at + key.size(), line.size() - at - key.size() - 1);
}

std::string built_file(const std::string &name) {
    return BUILD_ROOT "/tests/stacks/" + name;
}

void require_stacks() {
    if (os::machine == os::Machine::other)
        skip("latmet takes stacks only on x86-64 and AArch64");
    if (under_valgrind())
        skip("Valgrind runs the program on stacks and registers of its own");
    if (emulator() == nullptr)
        require_program("eu-stack"); // from the same source as libdw, and it needs that
    else if (dlopen("libdw.so.1", RTLD_NOW) == nullptr)
        skip("there is no libdw for the emulated machine");
}

void require_blocked_stacks() {
    require_stacks();
    if (emulator() != nullptr)
        skip("/proc shows the emulator's registers");
}

void require_running_stacks() {
    require_stacks();
    if (under_tsan)
        skip("ThreadSanitizer delays a signal until the thread is elsewhere");
    if (!os::kernel_defers_cpu_timers())
        skip("the kernel is too old to sample a thread safely");
}

Shapes::Shapes(const std::string &path) : library_(dlopen(path.c_str(), RTLD_NOW)) {
    ck_assert_msg(library_ != nullptr, "%s", dlerror());
}

Shapes::~Shapes() {
    dlclose(library_);
}

void *Shapes::address_of(const char *name) const {
    void *address = dlsym(library_, name);
    ck_assert_ptr_nonnull(address);
    return address;
}

extern "C" void *run_subject(void *arg) {
    auto &subject = *static_cast<Subject *>(arg);
    subject.id = os::thread_id();
    if (subject.scope != nullptr) {
        LATMET_SCOPE(subject.scope);
        subject.shape(subject.argument);
    } else {
        latmet::stacks::prepare_thread();
        subject.shape(subject.argument);
    }
    return nullptr;
}

Subject::Subject(const Shapes &library, const char *entry, Doing doing, const char *timer)
    : shapes(library), shape(library.find<void(int)>(entry)), scope(timer) {
    ck_assert_int_eq(::pipe(pipe), 0);
    argument = doing == Doing::waiting ? pipe[0] : -1;
    auto &has_arrived = *shapes.find<std::atomic<int>>("has_arrived");
    has_arrived = 0;
    *shapes.find<std::atomic<int>>("keeps_spinning") = 1;
    ck_assert_int_eq(pthread_create(&handle, nullptr, run_subject, this), 0);
    ck_assert(eventually([&] { return has_arrived != 0 && id != 0; }));
    if (doing == Doing::waiting)
        wait_until_asleep(id);
}

Subject::~Subject() {
    *shapes.find<std::atomic<int>>("keeps_spinning") = 0;
    ck_assert_int_eq(write(pipe[1], "", 1), 1);
    pthread_join(handle, nullptr);
    close(pipe[0]);
    close(pipe[1]);
}

void wait_until_asleep(uint32_t thread) {
    os::ThreadStat stat;
    ck_assert(eventually([&] { return os::read_stat(thread, stat) && stat.state == 'S'; }));
}

std::string frames_between(const std::string &stack, const std::string &first,
                           const std::string &last) {
    const std::string padded = " < " + stack + " < ";
    const size_t start = padded.find(" < " + first + " < ");
    const size_t end = padded.find(" < " + last + " < ", start);
    return end == std::string::npos ? stack : stack.substr(start, end + last.size() - start);
}

} // namespace test
