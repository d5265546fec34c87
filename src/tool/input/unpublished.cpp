#include "tool/input/unpublished.hpp"

#include "os/proc.hpp"
#include "os/process.hpp"
#include "os/time.hpp"
#include "service/thread_note.hpp"
#include "tool/base/fmt.hpp"
#include "tool/base/text.hpp"
#include "tool/input/search.hpp"

#include <algorithm>
#include <charconv>
#include <fcntl.h>
#include <filesystem>
#include <unistd.h>

namespace latmet::tool {
namespace {

std::vector<std::string> numbers_in(const std::string &path) {
    std::vector<std::string> numbers;
    const os::File directory(os::open_file(AT_FDCWD, path.c_str(), O_RDONLY | O_DIRECTORY));
    os::DirectoryReader entries(directory.descriptor());
    while (const char *entry = entries.next()) {
        if (is_number(entry))
            numbers.emplace_back(entry);
    }
    return numbers;
}

std::string name_in(const std::string &task) {
    char buffer[64];
    return std::string(view_of(os::read_proc((task + "/comm").c_str(), {buffer, sizeof buffer})));
}

// The note in the name of one of the process's threads, or 0.
uint32_t note_of(const std::string &process) {
    const std::string tasks = process + "/task/";
    uint32_t note = 0;
    for (const std::string &thread : numbers_in(tasks)) {
        const std::string name = name_in(tasks + thread);
        if (text_of(name).starts_with(service::thread_note_prefix))
            std::from_chars(name.data() + service::thread_note_prefix.size,
                            name.data() + name.size(), note, 16);
    }
    return note;
}

// A container's processes are listed only by a command that runs in that container.
bool is_of_this_system(const std::string &process) {
    std::error_code ignored;
    return std::filesystem::equivalent(process + "/ns/mnt", "/proc/self/ns/mnt", ignored) ||
           std::filesystem::equivalent(process + "/root/dev/shm", "/dev/shm", ignored);
}

bool is_meant(const std::string &target, const Run &run, uint32_t directory_hash) {
    const Search search(target);
    const Source &source = run.snapshot.source;
    if (!search.wanted.empty() && search.wanted != source.name &&
        search.wanted != std::to_string(source.pid))
        return false;
    if (!is_directory(target) && target.find('/') == std::string::npos)
        return true;
    std::error_code ignored;
    const std::filesystem::path path = std::filesystem::absolute(search.directories[0], ignored);
    return service::hash_of_directory(text_of(path.lexically_normal().native())) == directory_hash;
}

} // namespace

std::vector<Run> find_unpublished_runs(const std::vector<std::string> &targets) {
    std::vector<Run> runs;
    for (const std::string &pid : numbers_in("/proc")) {
        const std::string path = "/proc/" + pid;
        const uint32_t note = note_of(path);
        os::FileStatus status;
        os::Process process;
        if (note == 0 || os::status_of(AT_FDCWD, path.c_str(), status) != 0 ||
            !is_of_this_system(path) || !os::read_process(std::stoull(pid), process))
            continue;
        Run run;
        run.owner = status.owner;
        run.liveness = service::Liveness::mute;
        run.snapshot.source.name = name_in(path);
        run.snapshot.source.pid = process.pid;
        run.snapshot.time_ms = static_cast<int64_t>(process.started_ns / millisecond);
        run.snapshot.uptime_ns = saturating_subtract(os::wall_ns(), process.started_ns);
        const uint32_t hash = note & ((1U << service::directory_hash_bits) - 1);
        const auto error = static_cast<int>(note >> service::directory_hash_bits);
        run.cause = fmt::format("it has never been able to write to {}: {}",
                                hash == 0 ? "its user's directory in /dev/shm" : "its directory",
                                view_of(os::describe_error(error)));
        const auto means_it = [&](const std::string &target) {
            return is_meant(target, run, hash);
        };
        if (targets.empty() || std::any_of(targets.begin(), targets.end(), means_it))
            runs.push_back(std::move(run));
    }
    return runs;
}

} // namespace latmet::tool
