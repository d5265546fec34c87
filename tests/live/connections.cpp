// What clients can and cannot do to the server.
#include "live/clients.hpp"
#include "live/scene.hpp"
#include "support/runner.hpp"

#include <list>
#include <random>

using namespace test;

namespace {

int port_of(const Server &server) {
    return std::stoi(server.address.substr(server.address.find(':') + 1));
}

bool is_served(const Server &server) {
    return Client(port_of(server)).get("/metrics").starts_with("HTTP/1.1 200 ");
}

} // namespace

TEST(a_scrape_is_answered_while_idle_and_unfinished_requests_stay_open) {
    const Server server;
    std::list<Client> idle;
    std::list<Client> unfinished;
    for (int i = 0; i < 200; i++) {
        idle.emplace_back(port_of(server));
        unfinished.emplace_back(port_of(server)).say("GET /metrics HTTP/1.1\r\nHost: lat");
    }
    ck_assert(is_served(server));
    // The first idle client is still connected, so the server did not have to drop it to answer.
    ASSERT_CONTAINS(idle.front().get("/metrics"), "HTTP/1.1 200 ");
    unfinished.front().say("met\r\n\r\n");
    ASSERT_CONTAINS(unfinished.front().listen(), "HTTP/1.1 200 ");
}

TEST(past_500_connections_one_is_refused_until_there_is_room) {
    const Server server;
    std::list<Client> idle;
    for (int i = 0; i < 500; i++)
        idle.emplace_back(port_of(server));
    ASSERT_TEXT(Client(port_of(server)).get("/metrics"), "");
    ASSERT_CONTAINS(server.err(), "500 connections are open");
    ASSERT_CONTAINS(idle.back().get("/metrics"), "HTTP/1.1 200 ");
    ck_assert(eventually([&] { return is_served(server); }));
}

TEST(answers_that_nobody_reads_do_not_pile_up) {
    // Names that hardly compress make each answer about a megabyte.
    std::mt19937 random(1);
    Command calls;
    for (int row = 0; row < 1000; row++) {
        std::string name(120, ' ');
        for (char &letter : name)
            letter = static_cast<char>('a' + random() % 26);
        calls.insert(calls.end(), {name, "1", "1"});
    }
    const Daemon daemon("large", calls);
    const Server server;
    ck_assert(eventually([&] {
        return fetch(server.url + "/metrics").find(calls[calls.size() - 3]) != std::string::npos;
    }));
    std::list<Client> deaf;
    while (deaf.size() < 100 && deaf.emplace_back(port_of(server)).status_of("/metrics") == "200")
        ;
    ck_assert_uint_gt(deaf.size(), 10);
    ASSERT_TEXT(Client(port_of(server)).status_of("/metrics"), "503");
    deaf.clear();
    ck_assert(eventually([&] { return is_served(server); }));
}

TEST(a_client_that_never_finishes_its_request_is_thrown_out) {
    const Server server;
    const Client client(port_of(server));
    ck_assert(client.say("GET /metrics HTTP/1.1\r\nHost: "));
    ck_assert(eventually([&] { return !client.say("x"); }));
    ck_assert(is_served(server));
}

TEST(an_answer_is_the_same_with_and_without_gzip) {
    const Server server;
    const std::string plain = fetch(server.url + "/metrics");
    ASSERT_CONTAINS(plain, "# TYPE latmet_duration_seconds histogram\n");
    const std::string packed = fetch(server.url + "/metrics", {"-H", "Accept-Encoding: gzip"});
    ASSERT_TEXT(output_of({"gzip", "-dc"}, packed), plain);
}
