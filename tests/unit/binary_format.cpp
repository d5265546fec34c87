// The binary format stays readable in both directions between releases.
#include "os/memory.hpp"
#include "service/sums.hpp"
#include "support/every_key.hpp"
#include "support/files.hpp"
#include "support/library.hpp"

using namespace latmet;

namespace {

const std::string sample_of_0_2_0 = SOURCE_ROOT "/tests/samples/every-key-0.2.0.figures";

Text text_of(const std::string &bytes) {
    return {bytes.data(), bytes.size()};
}

int decode(Text bytes, service::Figures &figures, Allocator allocator) {
    return service::decode(bytes, figures, allocator, allocator);
}

// A key that is newer than the sample has its initial value. Gives the number of the other values.
template <class Value>
size_t count_equal_values(const Value &found, const Value &wanted, const Value &initial,
                          const char *name) {
    size_t count = 0;
    if constexpr (stats::HasKeys<Value>) {
        ck_assert_msg(found.unknown_keys.empty(), "a key of %s has been renamed", Value::noun);
        stats::for_each_key(
            [&](auto key, const auto &...members) {
                count += count_equal_values(members..., key.name);
            },
            found, wanted, initial);
    } else if constexpr (std::is_same_v<Value, stats::Totals>) {
        count = found.count == 1 && found.total_ns == wanted.total_ns &&
                found.self_ns == wanted.self_ns && found.min_ns == 4 && found.max_ns == 5 &&
                found.stddev_ns == 6.5 && found.slow_count == 7 && found.slow_ns == wanted.slow_ns;
    } else if constexpr (std::is_same_v<Value, stats::Bucket>) {
        count = found.lowest_ns == wanted.lowest_ns && found.count == wanted.count;
    } else if constexpr (requires { found == wanted; }) {
        ck_assert_msg(found == wanted || found == initial, "%s has a wrong value", name);
        count = found == wanted;
    } else {
        for (size_t i = 0; i < lesser(found.size, wanted.size); i++)
            count += count_equal_values(found[i], wanted[i], {}, name);
    }
    return count;
}

// One entry of an object, with a number of one byte.
std::string entry(const char *key, char number) {
    const uint16_t tag = service::tag_of(hash_of(key));
    return {static_cast<char>(tag), static_cast<char>(tag >> 8), 1, number};
}

} // namespace

TEST(every_key_that_0_2_0_encoded_decodes_to_the_same_value) {
    os::Scratch memory;
    service::Figures wanted;
    test::fill_every_key(wanted.heading, "", memory.allocator());
    test::fill_every_key(wanted.snapshot, "", memory.allocator());
    const std::string sample = test::read_file(sample_of_0_2_0);
    service::Figures found;
    ck_assert_int_eq(decode(text_of(sample), found, memory.allocator()), 0);
    ck_assert_uint_eq(count_equal_values(found.heading, wanted.heading, {}, ""), 21);
    ck_assert_uint_eq(count_equal_values(found.snapshot, wanted.snapshot, {}, ""), 75);

    // 0.2.0 reads only this version.
    const Text again = service::encode(found, memory.allocator());
    ck_assert(again.first(service::preamble_size) == text_of(sample).first(service::preamble_size));
    ck_assert_uint_eq(again.size, sample.size());
}

// The parts hold known keys as if they were unknown, which is how an earlier release sees them.
TEST(numbers_that_an_earlier_release_could_not_add_are_added_by_the_reader) {
    const std::string healths[] = {entry("misuse", 5), entry("misuse", 7)};
    const std::string headings[] = {entry("due_ns", 9), entry("due_ns", 4)};
    os::Scratch memory;
    service::Adder adder(memory.allocator(), service::Scale::fine);
    for (size_t i = 0; i < 2; i++) {
        service::Figures part;
        part.snapshot.health.unknown_keys = {healths[i].data(), healths[i].size()};
        part.heading.unknown_keys = {headings[i].data(), headings[i].size()};
        adder.add(part, false);
    }
    service::Figures sum;
    ck_assert_int_eq(
        decode(service::encode(*adder.finish(), memory.allocator()), sum, memory.allocator()), 0);
    ck_assert_uint_eq(sum.snapshot.health.misuse, 12);
    ck_assert_uint_eq(sum.heading.due_ns, 9);
}

TEST(a_changed_version_byte_is_damage_and_not_a_later_version) {
    std::string sample = test::read_file(sample_of_0_2_0);
    sample[7] = '3';
    os::Scratch memory;
    service::Figures figures;
    ck_assert_int_eq(decode(text_of(sample), figures, memory.allocator()), -EBADMSG);
}
