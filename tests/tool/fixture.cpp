#include "tool/fixture.hpp"

#include <cmath>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

namespace test {
namespace {

constexpr const char *set_path = "PATH='" BUILD_ROOT "/src/tool:" BUILD_ROOT "/tests/tool':$PATH\n";

} // namespace

Command latmet_command(const Arguments &arguments) {
    Command command{BUILD_ROOT "/src/tool/latmet"};
    command.insert(command.end(), arguments.begin(), arguments.end());
    return command;
}

Outcome latmet(const Arguments &arguments, const std::string &input) {
    return run(latmet_command(arguments), input);
}

std::string printed(const Arguments &arguments, const std::string &input) {
    const Outcome outcome = latmet(arguments, input);
    ASSERT_TEXT(outcome.err, "");
    ck_assert_int_eq(outcome.status, 0);
    return outcome.out;
}

std::string refusal(const Arguments &arguments, const std::string &input) {
    const Outcome outcome = latmet(arguments, input);
    const std::string prefix = "latmet: ";
    ASSERT_TEXT(outcome.out, "");
    ck_assert_int_eq(outcome.status, 2);
    ck_assert_msg(lines_of(outcome.err).size() == 1 && outcome.err.starts_with(prefix),
                  "not one message: %.1000s", outcome.err.c_str());
    return lines_of(outcome.err)[0].substr(prefix.size());
}

std::string rows(const std::string &columns, Arguments arguments) {
    arguments.insert(arguments.begin(), {"report", "--format", "csv", "--columns", columns});
    const std::vector<std::string> lines = lines_of(printed(arguments));
    std::string joined;
    for (size_t i = 1; i < lines.size(); i++)
        joined.append(i > 1 ? " " : "").append(lines[i]);
    return joined;
}

double cell(const std::string &path, const std::string &column, Arguments arguments) {
    arguments.insert(arguments.begin(), {"report", "--format", "csv", "--columns", column});
    for (const std::string &line : lines_of(printed(arguments))) {
        if (line.starts_with(path + ','))
            return line.ends_with(',') ? NAN : std::stod(line.substr(path.size() + 1));
    }
    ck_abort_msg("there is no row %s", path.c_str());
    return NAN;
}

std::string on_terminal(unsigned short width, const Command &command) {
    const int master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (master < 0)
        skip("there are no pseudo-terminals");
    const winsize size{24, width, 0, 0};
    ck_assert(grantpt(master) == 0 && unlockpt(master) == 0 &&
              ioctl(master, TIOCSWINSZ, &size) == 0);
    Command wrapped{"sh", "-c", "unset NO_COLOR; export TERM=xterm; exec \"$@\" >\"$0\" 2>&1",
                    ptsname(master)};
    wrapped.insert(wrapped.end(), command.begin(), command.end());
    Process process(wrapped);
    std::string text;
    char buffer[4096];
    for (ssize_t count = 0; (count = read(master, buffer, sizeof buffer)) > 0;)
        text.append(buffer, static_cast<size_t>(count));
    process.wait();
    close(master);
    for (size_t place = 0; (place = text.find("\r\n", place)) != std::string::npos;)
        text.erase(place, 1);
    return text;
}

Outcome shell(const std::string &script) {
    return run({"sh", "-ec", set_path + script});
}

Outcome shell_with_private_shm(const std::string &script) {
    require_program("unshare");
    const std::string flags = geteuid() == 0 ? "-m" : "-rm";
    const std::string mount = "mount -t tmpfs tmpfs /dev/shm\n";
    if (run({"unshare", flags, "sh", "-ec", mount}).status != 0)
        skip("a private mount namespace is not allowed here");
    return run({"unshare", flags, "sh", "-ec", mount + set_path + script});
}

} // namespace test
