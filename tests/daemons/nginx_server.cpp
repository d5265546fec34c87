#include "daemons/nginx_server.hpp"

#include "daemons/sandbox.hpp"
#include "support/files.hpp"
#include "support/runner.hpp"

#include <csignal>

namespace test {

Nginx::Nginx(const Options &options) {
    // A user's PATH lacks this directory.
    const std::string program = "/usr/sbin/nginx";
    require_program(program);
    require_program("/usr/share/nginx/src/configure");
    install_module("ngx_http_latmet_module.so");
    port_ = free_port();

    std::string text = "load_module ngx_http_latmet_module.so;\n";
    text += "env \"LATMET=log=stderr; period=100ms; publish=" + options.directory + "; " +
            options.settings + "\";\n";
    text += "daemon off; pid nginx.pid; error_log stderr notice;\n";
    text += "worker_processes " + std::to_string(options.workers) + ";\n";
    text += "events {}\nhttp {\naccess_log off; root .;\n";
    for (const char *kind : {"client_body", "proxy", "fastcgi", "uwsgi", "scgi"})
        text.append(kind).append("_temp_path temporary;\n");
    text += options.http + "\nserver {\nlisten 127.0.0.1:" + std::to_string(port_) + ";\n";
    write_file("nginx.conf", text + options.server + "\n}\n}\n");
    hand_over("nginx.conf");

    master_ = std::make_unique<Process>(
        unprivileged({program, "-p", scratch_directory(), "-c", "nginx.conf"}));
    await_lines(*master_, "start worker process ", options.workers);
}

Nginx::~Nginx() {
    const Outcome outcome = master_->stop(SIGQUIT);
    ck_assert_int_eq(outcome.status, 0);
    ASSERT_LACKS(outcome.err, "exited on signal");
}

} // namespace test
