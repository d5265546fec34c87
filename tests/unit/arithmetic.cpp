// The rules by which snapshots are added and subtracted, in the library's model and the command's.
#include "os/memory.hpp"
#include "service/sums.hpp"
#include "support/library.hpp"

#include <algorithm>
#include <string>
#include <vector>

using namespace latmet;

namespace {

using Owned = stats::Model<std::string, std::vector>;
using OwnedSnapshot = Owned::SnapshotOf<Owned::Timer, Owned::Source>;

constexpr auto nothing_more = [](auto &, auto &) {};

Owned::SlowCall slow_call(const char *label, int64_t began_ms) {
    Owned::SlowCall call;
    call.path = "request";
    call.label = label;
    call.began_ms = began_ms;
    return call;
}

std::string labels_of(const auto &calls) {
    std::string labels;
    for (const auto &call : calls)
        labels += call.label + " ";
    return labels;
}

// The durations that a service keeps when each of its workers has timed one labelled call.
std::vector<uint64_t> slowest_of_service(uint64_t workers, Text rule_text) {
    os::Scratch memory;
    service::Adder adder(memory.allocator(), service::Scale::fine);
    const stats::Rule rule{rule_text, "environment"};
    for (uint64_t worker = 1; worker <= workers; worker++) {
        const stats::LabelledCall call{"label", worker};
        stats::Timer timer;
        timer.path = "request/db";
        timer.slowest = {&call, 1};
        service::Figures part;
        part.snapshot.timers = {&timer, 1};
        part.snapshot.settings = {&rule, 1};
        adder.add(part, false);
    }
    std::vector<uint64_t> durations;
    for (const stats::LabelledCall &call : adder.finish()->snapshot.timers[0].slowest)
        durations.push_back(call.ns);
    return durations;
}

} // namespace

TEST(the_slow_calls_that_a_sum_keeps_do_not_depend_on_the_order_of_adding) {
    std::vector<OwnedSnapshot> parts(stats::max_listed_slow_calls + 20);
    for (size_t i = 0; i < parts.size(); i++)
        parts[i].slow_calls = {slow_call(std::to_string(i).c_str(), static_cast<int64_t>(i / 50))};
    const auto kept = [&] {
        os::Scratch memory;
        OwnedSnapshot sum;
        stats::Adder<Owned, OwnedSnapshot> adder(sum, memory.allocator());
        for (const OwnedSnapshot &part : parts)
            adder.add(part, true, nothing_more);
        ck_assert(adder.finish());
        ck_assert_uint_eq(sum.slow_calls.size(), stats::max_listed_slow_calls);
        ck_assert_int_eq(sum.slow_calls.back().began_ms, 2);
        return labels_of(sum.slow_calls);
    };
    const std::string forwards = kept();
    std::reverse(parts.begin(), parts.end());
    ASSERT_TEXT(kept(), forwards);
}

TEST(an_earlier_call_cancels_one_equal_call_and_none_with_another_label) {
    OwnedSnapshot earlier;
    OwnedSnapshot later;
    earlier.slow_calls = {slow_call("a", 5), slow_call("gone", 1)};
    later.slow_calls = {slow_call("b", 5), slow_call("a", 5), slow_call("a", 5), slow_call("c", 6)};
    os::Scratch memory;
    ck_assert(stats::Subtractor<Owned>(memory.allocator()).subtract(later, earlier, nothing_more));
    ASSERT_TEXT(labels_of(later.slow_calls), "b a c ");
}

TEST(a_service_keeps_as_many_slowest_calls_as_the_setting_says) {
    ck_assert(slowest_of_service(30, "slowest=3") == (std::vector<uint64_t>{30, 29, 28}));
    ck_assert_uint_eq(slowest_of_service(30, "limit=1s").size(), 8);
    ck_assert_uint_eq(slowest_of_service(30, "db:slowest=20").size(), 20);
    ck_assert_uint_eq(slowest_of_service(30, "request/*:slowest=20").size(), 20);
    ck_assert_uint_eq(slowest_of_service(30, "cache:slowest=20").size(), 8);
}

TEST(a_sum_keeps_its_longest_slow_calls_and_todays_worst_beside_the_latest) {
    constexpr int64_t day_ms = int64_t{24} * 3600 * 1000;
    OwnedSnapshot part;
    const auto add_call = [&](const std::string &label, int64_t began_ms, uint64_t ns) {
        part.slow_calls.push_back(slow_call(label.c_str(), began_ms));
        part.slow_calls.back().ns = ns;
    };
    for (int64_t old = 0; old < 20; old++)
        add_call("old" + std::to_string(old), old * 1000, static_cast<uint64_t>(5 + old) * second);
    add_call("today", day_ms, 3 * second);
    for (int64_t flood = 0; flood < 1000; flood++)
        add_call("flood", day_ms + 4000 + flood * 100, 12 * millisecond);
    os::Scratch memory;
    OwnedSnapshot sum;
    stats::Adder<Owned, OwnedSnapshot> adder(sum, memory.allocator());
    adder.add(part, true, nothing_more);
    ck_assert(adder.finish());
    ck_assert_uint_eq(sum.slow_calls.size(), 128);
    ck_assert_int_eq(sum.slow_calls[9].began_ms, part.slow_calls.end()[-119].began_ms);
    sum.slow_calls.resize(10);
    ASSERT_TEXT(labels_of(sum.slow_calls),
                "old12 old13 old14 old15 old16 old17 old18 old19 today flood ");
}

TEST(a_sum_has_the_exemplar_that_ended_last) {
    std::vector<OwnedSnapshot> parts(3);
    for (OwnedSnapshot &part : parts)
        part.timers.emplace_back().path = "request";
    parts[0].timers[0].exemplar = {"long", 5 * second, 1000};
    parts[1].timers[0].exemplar = {"short", second, 2000};
    for (int order = 0; order < 2; order++) {
        os::Scratch memory;
        OwnedSnapshot sum;
        stats::Adder<Owned, OwnedSnapshot> adder(sum, memory.allocator());
        for (const OwnedSnapshot &part : parts)
            adder.add(part, false, nothing_more);
        ck_assert(adder.finish());
        ASSERT_TEXT(sum.timers[0].exemplar.trace_id, "long");
        std::reverse(parts.begin(), parts.end());
    }
}
