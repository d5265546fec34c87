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
