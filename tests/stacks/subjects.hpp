// Threads that stand still in known functions, for tests to take their stacks.
#pragma once

#include "host/host.hpp"

namespace test {

// The ways in which shapes.c is built, each with symbols.
inline constexpr const char *shape_builds[] = {"optimised", "frame-pointers", "unoptimised"};

std::string built_file(const std::string &name);
inline std::string shapes_file(const std::string &build) {
    return built_file("libshapes-" + build + ".so");
}

// Each skips the test, with the reason, where latmet cannot take such stacks.
void require_stacks();
void require_blocked_stacks();
void require_running_stacks();

// A loaded build of shapes.c.
class Shapes {
public:
    explicit Shapes(const std::string &path);
    Shapes(const Shapes &) = delete;
    ~Shapes();

    template <class T>
    T *find(const char *name) const {
        return reinterpret_cast<T *>(address_of(name));
    }

private:
    void *address_of(const char *name) const;

    void *library_;
};

enum class Doing { waiting, spinning };

// A thread that is in one of the shapes until the destructor. The shape's caller is run_subject,
// which has a scope called `timer` open unless that is null.
struct Subject {
    Subject(const Shapes &library, const char *entry, Doing doing, const char *timer = nullptr);
    Subject(const Subject &) = delete;
    ~Subject();

    const Shapes &shapes;
    void (*shape)(int descriptor);
    const char *scope;
    int pipe[2] = {-1, -1};
    int argument = -1;
    std::atomic<uint32_t> id{0};
    pthread_t handle{};
};

void wait_until_asleep(uint32_t thread);

// Becomes the logger, and then applies the settings. Calls are stuck after 20 ms, with no rate
// limit.
void watch_with(const std::string &settings);
// The lines so far that contain `part`.
std::vector<std::string> logged(const std::string &part);
// Waits for the first such line.
std::string await_line(const std::string &part);
// The value of the pair `stack`, or nothing.
std::string stack_on(const std::string &line);

// From the frame `first` to the frame `last`, or the whole stack if one is missing. A sanitizer
// puts frames of its own round a test's.
std::string frames_between(const std::string &stack, const std::string &first,
                           const std::string &last);

} // namespace test
