#include "services/stage.hpp"

#include "tool/base/arena.hpp"

#include <algorithm>
#include <sstream>
#include <sys/stat.h>

namespace test {

Command actor(const std::string &script, const std::string &settings) {
    Command command{"env",
                    "LATMET=log=stderr; limit=off; monitor=off; publish=" + scratch_directory() +
                        "/pub;" + settings,
                    actor_path};
    std::istringstream words(script);
    for (std::string word; words >> word;)
        command.push_back(word);
    return command;
}

std::string act(const std::string &script, const std::string &settings) {
    const Outcome outcome = run(actor(script, settings));
    ck_assert_msg(outcome.status != 99, "%s", outcome.err.c_str());
    return outcome.err;
}

void require_root() {
    if (geteuid() != 0 || run({"setpriv", "--reuid=4242", "true"}).status != 0)
        skip("it takes root");
    chmod(".", 0755);
}

void await_file(const std::string &name) {
    ck_assert_msg(eventually([&] { return access(name.c_str(), F_OK) == 0; }), "no %s",
                  name.c_str());
}

static std::vector<latmet::tool::Service> services() {
    std::vector<latmet::tool::Service> found;
    const std::vector<std::string> problems = latmet::tool::for_each_service(
        {"pub/"}, [&](latmet::tool::Service &service) { found.push_back(std::move(service)); });
    ASSERT_TEXT(problems.empty() ? "" : problems.front(), "");
    return found;
}

latmet::tool::Service the_service() {
    const std::vector<latmet::tool::Service> found = services();
    ck_assert_uint_eq(found.size(), 1);
    return found.front();
}

uint64_t total_calls() {
    uint64_t calls = 0;
    for (const latmet::tool::Service &service : services()) {
        for (const latmet::tool::Timer &timer : service.total.timers)
            calls += timer.path == "call" ? timer.totals.count : 0;
    }
    return calls;
}

std::string states(const std::string &target) {
    std::vector<std::string> found;
    for (const std::string &line : lines_of(printed({"list", "--format=json", target}))) {
        const std::string key = R"("state":")";
        if (const size_t start = line.find(key); start != std::string::npos)
            found.push_back(line.substr(start + key.size(),
                                        line.find('"', start + key.size()) - start - key.size()));
    }
    std::sort(found.begin(), found.end());
    std::string joined;
    for (const std::string &state : found)
        joined.append(joined.empty() ? "" : " ").append(state);
    return joined;
}

std::vector<std::string> service_files(const std::string &ending) {
    std::vector<std::string> paths;
    for (const std::string &name : files_in(service_directory)) {
        if (name.ends_with(ending))
            paths.push_back(std::string(service_directory).append("/").append(name));
    }
    return paths;
}

void change_figures(
    const std::string &path,
    const std::function<void(latmet::service::Figures &, latmet::Allocator)> &change) {
    latmet::tool::Arena memory;
    const latmet::Allocator allocator = memory.allocator();
    const std::string bytes = read_file(path);
    latmet::service::Figures figures;
    ck_assert_int_eq(
        latmet::service::decode({bytes.data(), bytes.size()}, figures, allocator, allocator), 0);
    const latmet::Text before = latmet::service::encode(figures, allocator);
    change(figures, allocator);
    if (const latmet::Text after = latmet::service::encode(figures, allocator); after != before)
        write_file(path, {after.data, after.size});
}

} // namespace test
