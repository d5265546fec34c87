// The other end of the socket that a stuck call waits on.
#include "incidents/stage.hpp"

#include <netinet/in.h>
#include <poll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/un.h>

using namespace test;

namespace {

// A connection to a server of the test's own, which never answers.
struct Connection {
    template <class Address>
    explicit Connection(Address address, socklen_t size = sizeof(Address)) {
        auto *any = reinterpret_cast<sockaddr *>(&address);
        server = socket(any->sa_family, SOCK_STREAM, 0);
        client = socket(any->sa_family, SOCK_STREAM, 0);
        if (bind(server, any, size) != 0)
            skip("there is no loopback address of that family");
        ck_assert_int_eq(listen(server, 0) | getsockname(server, any, &size), 0);
        ck_assert_int_eq(connect(client, any, size), 0);
        port = std::to_string(ntohs(reinterpret_cast<sockaddr_in *>(any)->sin_port));
    }

    int server;
    int client;
    std::string port;
};

sockaddr_in loopback(uint16_t port = 0) {
    return {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
}

// Returns the first stuck line, of a thread that is in `wait`, that has `part`.
Line stuck_on(int socket, const Work &wait, const std::string &part) {
    static int scene;
    const std::string name = "ask" + std::to_string(scene++);
    const Actor asker("asker", [&] {
        LATMET_SCOPE(name);
        wait();
    });
    Line line = line_with({"Still running in " + name + ":", part});
    shutdown(socket, SHUT_RDWR);
    return line;
}

Line stuck_reading(const Connection &connection, const std::string &part = "peer=") {
    char byte = 0;
    return stuck_on(
        connection.client, [&] { recv(connection.client, &byte, 1, 0); }, part);
}

void watch_waits(const std::string &settings = "") {
    skip_unless_system_calls_show();
    if (sizeof(void *) == 4)
        skip("32-bit x86 makes its socket calls through socketcall");
    watch(watchful + settings);
}

} // namespace

TEST(a_read_names_a_tcp_peer) {
    watch_waits();
    const Connection connection(loopback());
    ASSERT_TEXT(stuck_reading(connection)["peer"], "127.0.0.1:" + connection.port);
}

TEST(an_ipv6_peer_is_in_brackets) {
    watch_waits();
    const Connection connection(sockaddr_in6{AF_INET6, 0, 0, in6addr_loopback, 0});
    ASSERT_TEXT(stuck_reading(connection)["peer"], "[::1]:" + connection.port);
}

TEST(a_unix_peer_is_its_path_and_stays_text) {
    watch_waits();
    ASSERT_TEXT(stuck_reading(Connection(sockaddr_un{AF_UNIX, "ldap\n.sock"}))["peer"],
                "ldap\\n.sock");
}

TEST(a_poll_or_a_select_of_one_socket_names_its_peer) {
    watch_waits();
    const Connection polled(loopback());
    pollfd entries[] = {{-1, POLLIN, 0}, {polled.client, POLLIN, 0}};
    const Work poll_one = [&] { poll(entries, 2, -1); };
    ASSERT_TEXT(stuck_on(polled.client, poll_one, "peer=")["peer"], "127.0.0.1:" + polled.port);

    const Connection selected(loopback());
    fd_set set;
    FD_ZERO(&set);
    FD_SET(selected.client, &set);
    const Work select_one = [&] { select(selected.client + 1, &set, nullptr, nullptr, nullptr); };
    ASSERT_TEXT(stuck_on(selected.client, select_one, "peer=")["peer"],
                "127.0.0.1:" + selected.port);
}

TEST(a_poll_of_two_sockets_names_neither) {
    watch_waits();
    const Connection first(loopback());
    const Connection second(loopback());
    pollfd entries[] = {{first.client, POLLIN, 0}, {second.client, POLLIN, 0}};
    const Work poll_both = [&] { poll(entries, 2, -1); };
    ASSERT_LACKS(stuck_on(first.client, poll_both, "poll").text, "peer=");
}

TEST(a_connection_that_is_still_being_made_has_its_peer) {
    watch_waits();
    // The first connection fills the server's backlog, so the kernel ignores the second.
    const Connection first(loopback());
    const sockaddr_in address = loopback(static_cast<uint16_t>(std::stoul(first.port)));
    const int second = socket(AF_INET, SOCK_STREAM, 0);
    const Work wait = [&] {
        ck_assert_int_ne(
            connect(second, reinterpret_cast<const sockaddr *>(&address), sizeof address), 0);
    };
    const Line line = stuck_on(second, wait, "peer=");
    ASSERT_TEXT(line["syscall"] + ' ' + line["peer"], "connect 127.0.0.1:" + first.port);
}

TEST(labels_off_hides_the_peer) {
    watch_waits("labels=off");
    ASSERT_LACKS(stuck_reading(Connection(loopback()), "syscall=recv").text, "peer=");
}

TEST(latmet_tick_finds_the_peer_too) {
    watch_waits("monitor=off");
    const Connection connection(loopback());
    std::atomic<bool> is_over{false};
    const Actor ticker("ticker", [&] {
        while (!is_over)
            tick(1);
    });
    ASSERT_TEXT(stuck_reading(connection)["peer"], "127.0.0.1:" + connection.port);
    is_over = true;
}

TEST(a_slow_call_that_polled_two_peers_in_turn_names_the_one_that_took_longer) {
    watch_waits("monitor=off; limit=1ms; stuck=off");
    use_fake_clock(sec);
    const Connection directory(loopback());
    const Connection cache(loopback());
    std::atomic<int> polled{-1};
    const Actor asker("asker", [&] {
        LATMET_SCOPE("login");
        for (const int socket : {directory.client, cache.client}) {
            pollfd entry{socket, POLLIN, 0};
            polled = socket;
            poll(&entry, 1, -1);
        }
    });
    for (const auto &[socket, ticks] : {std::pair{directory.client, 5}, {cache.client, 2}}) {
        const int awaited = socket;
        ck_assert(eventually([&] { return polled == awaited; }));
        asker.wait_until_blocked();
        for (int i = 0; i < ticks; i++) {
            advance(100 * ms);
            latmet_tick();
        }
        shutdown(awaited, SHUT_RDWR);
    }
    ASSERT_TEXT(line_with({"from login"})["peer"], "127.0.0.1:" + directory.port);
}
