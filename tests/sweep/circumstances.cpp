// What a daemon does to itself, and what its machine does to it.
#include "cases.hpp"

#include <fnmatch.h>
#include <sys/syscall.h>

namespace sweep {
namespace {

using Scripts = std::map<std::string, std::string>;

// Where the service publishes: a directory that all can write, one that latmet makes, or the
// default.
const Scripts places = {{"shared", "mkdir @/p 1777; publish @/p;"},
                        {"own", "publish @/p;"},
                        {"default", "mount tmpfs /dev/shm mode=1777; publish on;"},
                        {"relative", "mkdir @/p 1777; publish p;"}};

// Root would pass every check of permissions.
const std::string as_user = "root; m setgid 1001 setuid 1001;";

struct Change {
    const char *name;
    std::string order;
    std::string places = "shared";
    std::string setup = {}; // after the master has started
    // The places where the change takes away every way to write. See the exceptions in main.cpp.
    std::string cuts_off = {};
};

const std::string anywhere = "shared own default";

const Change changes[] = {
    {"setuid", "setgid 1001 setuid 1001", anywhere, "root; moves;", "own"},
    {"seteuid", "seteuid 1001", anywhere, "root; moves;", "own"},
    {"setfsuid", "setfsuid 1001", anywhere, "root; moves;", anywhere},
    {"setgid", "setgid 1001", anywhere, "root;"},
    {"setfsgid", "setfsgid 1001", "shared", "root;"},
    {"capabilities", "drop-capabilities", anywhere},
    {"no-dumps", "forbid-dumps", "shared", as_user},
    {"user-namespace", "unshare-users", anywhere, "moves;", anywhere},
    {"landlock-files", "landlock 0x1fff", "shared", "", "shared"},
    {"landlock-removal", "landlock 0x30", "shared", "", "shared"},
    {"no-flock", text_of("seccomp ", SYS_flock), "shared", "", "shared"},
    {"no-getdents64", text_of("seccomp ", SYS_getdents64), "shared", "", "shared"},
    {"no-madvise", text_of("seccomp ", SYS_madvise), "shared", "", "shared"},
    {"no-mkdirat", text_of("seccomp ", SYS_mkdirat), "shared", "", "shared"},
    {"no-openat", text_of("seccomp ", SYS_openat), "shared", "", "shared"},
    {"no-renameat2", text_of("seccomp ", SYS_renameat2), "shared", "", "shared"},
    {"no-statx", text_of("seccomp ", SYS_statx), "shared", "", "shared"},
    {"no-unlinkat", text_of("seccomp ", SYS_unlinkat), "shared", "", "shared"},
    {"chroot", "chroot @/jail", anywhere, "mkdir @/jail 755;", anywhere},
    {"mount-namespace", "unshare-mounts", anywhere},
    {"covered", "cover @/p"},
    {"covered-shm", "cover /dev/shm", "default"},
    {"read-only", "protect @/p", "shared", "", "shared"},
    {"covered-proc", "cover /proc"},
    {"host-name", "rename-host"},
    {"umask-0", "umask 0", "shared default", as_user},
    {"umask-077", "umask 077", "shared default", as_user},
    {"umask-177", "umask 0177", "shared default", as_user},
    {"umask-777", "umask 0777", "shared default", as_user},
    {"chdir", "chdir /", "shared relative"},
    {"session", "setsid"},
    {"environment", "clearenv"},
    {"no-descriptors", "limit-descriptors 0", "shared", "", "shared"},
    {"one-descriptor", "limit-descriptors 4", "shared", "", "shared"},
    {"two-descriptors", "limit-descriptors 5"},
    {"three-descriptors", "limit-descriptors 6"},
    {"four-descriptors", "limit-descriptors 7"},
    {"empty-files", "limit-file-size 0"},
    {"small-files", "limit-file-size 100"},
    {"no-memory", "limit-memory", "shared", "", "shared"},
    {"no-threads", "limit-processes", "shared", as_user},
    {"mlockall", "mlockall 0x400000", "shared", as_user},
    {"closed", "close-descriptors"},
    {"reused", "reuse-descriptors"}};

// Worker a lives throughout, and the marks are the times at which something can happen.
const std::string service = "a from m; <monitor> <early> a work 100 tick;"
                            "b from m; b work 20 exit; read; skip 10; a work 7 tick;"
                            "c from m; c work 40 exit; read; <middle> a work 3 tick; read; skip 10;"
                            "d from m; d work 1000 exit; a work 200 tick; read; <later> skip 10;"
                            "a work 2000 tick; read; <last> a work 11 exit; m exit;";

std::string service_with(const Scripts &events) {
    std::string script = service;
    for (const char *mark : {"monitor", "early", "middle", "later", "last"})
        script =
            replaced(script, text_of('<', mark, '>'), events.contains(mark) ? events.at(mark) : "");
    return script;
}

// Each with the monitor and with latmet_tick.
void add_both(Scripts &scripts, const std::string &name, const std::string &before,
              Scripts events) {
    scripts[name + "/tick"] = before + service_with(events);
    events["monitor"] = "a monitor;";
    scripts[name + "/monitor"] = before + service_with(events);
}

void add_changes(Scripts &scripts) {
    for (const Change &change : changes) {
        for (const std::string &place : split(change.places, ' ')) {
            for (const std::string time : {"early", "middle", "last"}) {
                const bool is_cut_off = time == "early" && contains(change.cuts_off, place);
                add_both(scripts, text_of(change.name, '/', place, '/', time),
                         places.at(place) + "m start;" + change.setup,
                         {{time, text_of("a ", change.order, is_cut_off ? "; cut-off a;" : ";")}});
            }
        }
    }
}

void add_events(Scripts &scripts) {
    const std::string start = "publish @/p; m start;";
    for (const std::string time : {"middle", "later", "last"}) {
        for (const char *seconds : {"3600", "-3600", "5", "-15", "400000000", "-1799999000"})
            add_both(scripts, text_of("clock/", seconds, '/', time), start + "steady;",
                     {{time, text_of("step ", seconds, ';')}});
        add_both(scripts, "suspend/" + time, start + "steady;", {{time, "suspend 200000;"}});
        for (const char *ending :
             {".json", ".lock", "/lock", ".start", ".share", ".past", ".moment", ".service"})
            add_both(
                scripts,
                text_of("removed/", ending[0] == '/' ? "compactors-lock" : ending + 1, '/', time),
                start, {{time, text_of("remove-ending @/p ", ending, ';')}});
        add_both(scripts, "removed/directory/" + time, start, {{time, "remove @/p;"}});
    }
    const std::string small = "mkdir @/p 755; mount tmpfs @/p size=256k,nr_inodes=100;" + start;
    for (const auto &[from, to] :
         {std::pair{"early", "middle"}, {"middle", "later"}, {"later", "last"}}) {
        add_both(scripts, text_of("full-disk/", from), small,
                 {{from, "fill @/p blocks;"}, {to, "free @/p;"}});
    }
    for (const std::string time : {"middle", "last"}) {
        add_both(scripts, "no-inodes/" + time, small,
                 {{time, "fill @/p inodes; a work 4 tick; read; free @/p;"}});
        add_both(scripts, "read-only-disk/" + time, start,
                 {{time, "remount @/p ro; a work 4 tick; read; remount @/p rw;"}});
    }
    add_both(scripts, "no-proc", "mount tmpfs /proc mode=555;" + start, {});
    add_both(scripts, "hidden-proc",
             "mount proc /proc hidepid=2; mkdir @/p 1777; publish @/p; m start;" + as_user, {});
}

bool makes_no_sense(const std::string &name) {
    // The kernel gives no user namespace to a process that has threads.
    if (name.starts_with("user-namespace/"))
        return name.ends_with("/monitor");
    // A worker that has never seen the real directory publishes wherever the path now leads.
    const bool leads_elsewhere = name.starts_with("covered/") || name.starts_with("covered-shm/") ||
                                 name.starts_with("chroot/shared/") ||
                                 name.starts_with("chroot/own/");
    return leads_elsewhere && contains(name, "/early/");
}

std::string repeated(int times, const std::string &steps) {
    std::string script;
    for (int i = 0; i < times; i++)
        script += steps;
    return script;
}

// These ask for more than the invariant, since nothing in them justifies a loss.
Scripts known_troubles() {
    const std::string start = "publish @/p; m start;";
    const std::string ended_workers = repeated(9, "b from m; b work 20 exit;") + "skip 10;";
    // Ten calls a second, from workers that live less than that.
    const std::string half_minute = repeated(15, "b from m; b work 20 exit; skip 1.97;");
    const std::string windows = "window 15 10; window 45 10; m exit; exact;";
    const std::string three_users =
        "a seteuid 1001 work 10 tick; read; a seteuid 1002 work 10 tick;"
        "read; a seteuid 0 work 10 tick; read; skip 4;";
    const std::string as_nginx = "a from m; a setgid 1001 setuid 1001 work 10 tick;";
    const std::string old_day = "a from m; a work 10 tick;" + ended_workers + "a tick; read;" +
                                repeated(4, "skip 21600; a work 1 tick;");
    Scripts scripts = {
        {"small-stack/exit",
         start + ended_workers + "a from m; a stack 16384 work 5 exit; m exit;"},
        {"small-stack/tick",
         start + ended_workers + "a from m; a stack 16384 work 5 tick; a exit; m exit;"},
        {"small-stack/flush",
         start + ended_workers + "a from m; a stack 16384 work 5 flush; a exit; m exit;"},
        {"small-stack/first", start + "m stack 16384 work 5 tick exit;"},
        {"small-stack/monitor", start + "m stack 16384 monitor work 5 tick exit;"},
        {"clock-forward", start + half_minute + "step 3600;" + half_minute + windows},
        {"clock-back", start + half_minute + "step -3600;" + half_minute + windows},
        {"old-files", start + "steady;" + old_day +
                          "clean @/p 43200; read; a work 1 tick; set call:enabled=off a;"
                          "a uncounted 50 exit; m exit; exact;"},
        {"hung-directory", start + "m configure stuck=2s monitor work 10 tick; hang on;"
                                   "m tick begin tick tick tick tick; logged running 1 9; hang off;"
                                   "m tick work 5 exit; exact;"},
        {"unreadable-neighbour", "root; mkdir @/p 1777; mkdir @/p/other.1002.service 755 1003;" +
                                     start + "m work 10 exit; exact;"},
        {"hidden-crash", "root; mount proc /proc hidepid=2; mkdir @/p 1777;" + start + as_nginx +
                             "a crash;" + as_nginx + "dead 1; a exit; m exit;"},
        {"reload/parent-first", start + "m work 10 tick; a from m; a exec; m flush _exit; dead 0;"
                                        "a work 5 tick; dead 0; a exit; exact;"},
        {"reload/child-first", start + "m work 10 tick; a from m; a exec; a work 5 tick;"
                                       "m flush _exit; dead 0; a tick; dead 0; a exit; exact;"},
        {"reload/late-child", start + "m work 10 tick; a from m; m flush _exit; skip 30; a exec;"
                                      "a work 5 tick; dead 0; a exit;"},
        {"reload/in-place", start + "m work 10 flush exec; m work 5 tick; dead 0; m exit; exact;"},
        {"daemon", start + "m work 10 tick; a from m; m _exit; a setsid work 5 tick; dead 0;"
                           "a exit; exact;"}};
    for (const std::string &place : split(anywhere, ' ')) {
        scripts["seteuid-requests/" + place] =
            "root;" + places.at(place) + "m start; steady; a from m; a work 10 tick;" +
            repeated(4, three_users) + "a exit; m exit; exact; logged cannot 0 2;";
    }
    return scripts;
}

} // namespace

const std::map<std::string, std::string> &circumstances() {
    static const Scripts all = [] {
        Scripts scripts = known_troubles();
        add_changes(scripts);
        add_events(scripts);
        std::erase_if(scripts, [](const auto &named) { return makes_no_sense(named.first); });
        for (auto &[name, script] : scripts)
            script += last_steps;
        return scripts;
    }();
    return all;
}

bool is_essential(const std::string &name) {
    static const Scripts essential = known_troubles();
    const auto matches = [&](const char *pattern) {
        return fnmatch(pattern, name.c_str(), 0) == 0;
    };
    return essential.contains(name) || matches("short/*/EIO") || matches("leave/*/EIO") ||
           matches("*/open/*/EIO");
}

} // namespace sweep
