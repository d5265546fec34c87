// This release's compactor and command, beside the files of a later release.
#include "services/stage.hpp"

#include "service/format.hpp"
#include "stats/lists.hpp"

using namespace test;
namespace service = latmet::service;
namespace stats = latmet::stats;

namespace {

// The entry of a key that this release does not know, with `value` as its text.
latmet::Slice<const char> new_key(const std::string &value, latmet::Allocator allocator) {
    const uint16_t tag = service::tag_of(latmet::hash_of("of a later release"));
    const std::string bytes = std::string{static_cast<char>(tag), static_cast<char>(tag >> 8),
                                          static_cast<char>(value.size())} +
                              value;
    latmet::Text entry{bytes.data(), bytes.size()};
    ck_assert(allocator.keep(entry));
    return {entry.data, entry.size};
}

// The checksum as the format defines it, written again so that the test does not share its faults.
uint64_t checksum_of(std::string_view bytes) {
    uint64_t sum = bytes.size();
    while (!bytes.empty()) {
        const size_t size = bytes.size() >= 8 ? 8 : 1;
        uint64_t word = 0;
        for (size_t i = size; i-- > 0;)
            word = word << 8 | static_cast<unsigned char>(bytes[i]);
        sum = (sum ^ word) * 0x9e3779b97f4a7c15;
        sum ^= sum >> 32;
        bytes.remove_prefix(size);
    }
    return sum;
}

// Gives the new bytes.
std::string raise_version(const std::string &path) {
    std::string bytes = read_file(path);
    bytes[7] = '2';
    const size_t end = service::heading_size({bytes.data(), bytes.size()}) - 8;
    const uint64_t sum = checksum_of(std::string_view(bytes).substr(0, end));
    for (size_t i = 0; i < 8; i++)
        bytes[end + i] = static_cast<char>(sum >> 8 * i);
    write_file(path, bytes);
    return bytes;
}

} // namespace

TEST(compaction_keeps_the_keys_of_a_later_release) {
    const std::string settings = "log=none; labelled:limit=0s";
    Process master(actor("gate go 0 workers 30 1 labelled first calls 10 1", settings));
    ck_assert(eventually([] { return total_calls() == 10 && run_files_in("pub").empty(); }));
    const std::string shard = service_files(".share").at(0);
    change_figures(shard, [](service::Figures &figures, latmet::Allocator allocator) {
        figures.heading.unknown_keys = new_key("new in the heading", allocator);
        figures.snapshot.unknown_keys = new_key("new in the snapshot", allocator);
        stats::writable(figures.snapshot.timers)[0].unknown_keys =
            new_key("new in a row", allocator);
        stats::writable(figures.snapshot.slow_calls)[0].unknown_keys =
            new_key("new in a call", allocator);
    });
    write_file("go", "");
    master.wait();
    ck_assert_int_ne(access(shard.c_str(), F_OK), 0);
    const std::string checkpoint = read_file(service_files(".past").at(0));
    for (const char *value :
         {"new in the heading", "new in the snapshot", "new in a row", "new in a call"}) {
        ck_assert_msg(checkpoint.find(value) != std::string::npos, "%s was dropped", value);
        ck_assert_uint_eq(checkpoint.find(value), checkpoint.rfind(value));
    }
    ASSERT_TEXT(rows("count", {"--filter=call", "pub"}), "call,300");
}

TEST(a_file_of_a_later_version_is_left_alone_and_the_command_says_why_it_stops) {
    for (const char *ending : {".share", ".past"}) {
        const Process master(actor("tick touch up await never"));
        await_file("up");
        act("workers 12 1 calls 1 1");
        const std::string own_shard = '.' + std::to_string(master.pid()) + '.';
        std::vector<std::string> files = service_files(ending);
        std::erase_if(files, [&](const std::string &name) {
            return name.find(own_shard) != std::string::npos;
        });
        const std::string original = read_file(files.at(0));
        const std::string later = raise_version(files[0]);
        act("workers 20 1 calls 1 1");
        ck_assert(read_file(files[0]) == later);
        ASSERT_CONTAINS(test::latmet({"report", "pub"}).err, "files of a later release of latmet");
        write_file(files[0], original);
        ASSERT_TEXT(rows("count", {"pub"}), "call,32");
        output_of({"rm", "-r", "pub", "up"});
    }
}
