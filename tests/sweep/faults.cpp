// A small service, and each fault that each of its calls to the file system can meet.
#include "cases.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace sweep {
namespace {

// Worker a has the monitor, and the others tick themselves. History points are 10 s apart, and
// compaction follows each.
const Words scripts = {"publish @/p; m start; a from m;"
                       "first: a monitor work 100 tick;"
                       "b from m; short: b work 20 exit; read; skip 10;"
                       "compact: a work 7 tick; read;"
                       "c from m; flush: c work 40 flush; leave: c work 2 exit; read;"
                       "export: try export; report: try report; history: try history; skip 10;"
                       "last: a work 11 exit; m exit;",

                       // A crash and a long pause, so that the next master starts an epoch and
                       // clears up after the last.
                       "publish @/p; o start; o work 300 tick crash; check; skip 7200;"
                       "m start; restart: m work 30 tick; read; m work 4 exit;",

                       // A worker writes a stall file, replaces it, and dies. Its master then
                       // writes the crash file and the file of the worst slow calls.
                       "publish @/p; m start; m configure limit=1us configure stuck=1s work 1 tick;"
                       "a from m; a work 3 begin tick; skip 2; stall: a work 5 tick; skip 2;"
                       "a work 2 tick crash; skip 10; bury: m work 6 tick; read; m work 4 exit;"};

// Without a fault there must be no warning, or any loss would seem to have one.
const std::string faultless_end = "exact; quiet;" + last_steps;

// From each call's manual, less the errors that only a caller's bad argument gives. The manuals of
// most calls leave out EIO and ESTALE, which a disk and NFS can give for any of them.
const std::map<std::string, std::vector<int>> errors = {
    {"open",
     {EACCES, EBUSY, EINTR, EIO, ELOOP, EMFILE, ENFILE, ENODEV, ENOMEM, ENOTDIR, ENXIO, EOVERFLOW,
      EPERM, ESTALE, EWOULDBLOCK}},
    {"create",
     {EACCES, EBUSY,  EDQUOT,  EINTR, EIO,       EISDIR, ELOOP, EMFILE, ENFILE,  ENODEV,
      ENOMEM, ENOSPC, ENOTDIR, ENXIO, EOVERFLOW, EPERM,  EROFS, ESTALE, ETXTBSY, EWOULDBLOCK}},
    {"open-proc", {EACCES, EINTR, EMFILE, ENFILE, ENOENT, ENOMEM, EPERM, ESRCH}},
    {"read-proc", {EACCES, EINTR, ENOMEM, ESRCH}},
    {"stat", {EACCES, EIO, ELOOP, ENOMEM, ENOTDIR, ESTALE}},
    {"fstat", {EIO, ENOMEM, ESTALE}},
    {"read", {EAGAIN, EINTR, EIO, EISDIR, ESTALE}},
    {"list", {EIO, ESTALE}},
    {"write", {EAGAIN, EDQUOT, EFBIG, EINTR, EIO, ENOSPC, EPERM, ESTALE}},
    {"close", {EINTR, EIO}},
    {"close-written", {EDQUOT, EINTR, EIO, ENOSPC}},
    {"flock", {EINTR, EIO, ENOLCK, EWOULDBLOCK}},
    {"map", {EACCES, EAGAIN, ENFILE, ENODEV, ENOMEM, EPERM}},
    {"rename",
     {EACCES, EBUSY, EDQUOT, EIO, EISDIR, ELOOP, EMLINK, ENOMEM, ENOSPC, ENOTDIR, ENOTEMPTY, EPERM,
      EROFS, ESTALE, EXDEV}},
    {"unlink", {EACCES, EBUSY, EIO, EISDIR, ELOOP, ENOMEM, ENOTDIR, EPERM, EROFS, ESTALE}},
    {"mkdir", {EACCES, EDQUOT, EIO, ELOOP, EMLINK, ENOMEM, ENOSPC, ENOTDIR, EPERM, EROFS, ESTALE}},
    {"change", {EACCES, EDQUOT, EINTR, EIO, ENOSPC, EOPNOTSUPP, EPERM, EROFS, ESTALE}}};

struct Mishap {
    sweep_action action;
    int error;
    const char *meanwhile;
};

// ENOENT and EEXIST are statements about a file, so the sweep makes them true.
const std::map<std::string, Mishap> mishaps = {
    {"ENOENT", {sweep_stop, 0, "remove %"}},
    {"EEXIST", {sweep_precede, 0, ""}},
    {"short", {sweep_shorten, 0, ""}},
    {"kill", {sweep_kill, 0, ""}},
    // The call takes 11 s, in which two other workers come and go, and the second compacts.
    {"slow",
     {sweep_stop, 0, "x from m; x work 1000 exit; skip 11; y from m; y work 2000 exit; read"}},
    // The monitor's call takes 5 s, and the worker exits as it begins.
    {"slow-exit", {sweep_delay, 0, "% work 500 exit"}},
    // These last until the step ends.
    {"full", {sweep_fill, ENOSPC, ""}},
    {"broken", {sweep_break, EIO, ""}}};

Words faults_of(const TracedCall &call, const std::string &directory) {
    const auto is_any = [&](const Words &kinds) {
        return std::find(kinds.begin(), kinds.end(), call.kind) != kinds.end();
    };
    Words faults = {"kill", "slow"};
    for (const int error : errors.at(call.kind))
        faults.emplace_back(strerrorname_np(error));
    if (call.is_of_monitor)
        faults.emplace_back("slow-exit");
    if (call.kind.ends_with("-proc"))
        return faults;
    faults.emplace_back("broken");
    if (is_any({"open", "stat", "list", "rename", "unlink"}) && call.path.starts_with(directory))
        faults.emplace_back("ENOENT");
    if (is_any({"create", "mkdir"}))
        faults.emplace_back("EEXIST");
    if (is_any({"read", "write", "list"}))
        faults.emplace_back("short");
    if (call.kind == "write")
        faults.emplace_back("full");
    return faults;
}

} // namespace

std::vector<std::pair<std::string, std::string>> list_faults(Stage &stage) {
    const std::string directory = stage.directory() + "/case/";
    std::vector<std::pair<std::string, std::string>> found;
    for (const std::string &script : scripts) {
        std::map<std::string, int> counts;
        for (const TracedCall &call : run_case(stage, {script + faultless_end, {}})) {
            const std::string place = call.label + '/' + call.kind;
            const int number = ++counts[place];
            for (const std::string &fault : faults_of(call, directory))
                found.emplace_back(text_of(place, '/', number, '/', fault),
                                   replaced(call.path, directory, ""));
        }
    }
    return found;
}

std::optional<Case> find_fault(const std::string &name) {
    const Words parts = split(name, '/');
    if (parts.size() != 4 || !errors.contains(parts[1]))
        return {};
    Fault fault{parts[0], parts[1], std::stoi(parts[2]), sweep_nothing, 0, {}};
    if (const auto mishap = mishaps.find(parts[3]); mishap != mishaps.end()) {
        fault.action = mishap->second.action;
        fault.error = mishap->second.error;
        fault.meanwhile = mishap->second.meanwhile;
    }
    for (const int error : errors.at(fault.kind)) {
        if (parts[3] == strerrorname_np(error))
            fault = {fault.label, fault.kind, fault.number, sweep_fail, error, {}};
    }
    for (const std::string &script : scripts) {
        if (fault.action != sweep_nothing && contains(script, fault.label + ':'))
            return Case{script + last_steps, fault};
    }
    return {};
}

} // namespace sweep
