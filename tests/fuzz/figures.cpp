// The library's reader of shares, pasts and moments. Any bytes are read or refused. What is read
// can be added, subtracted and written, and reads back the same.
#include "format/json.hpp"
#include "fuzz/target.hpp"
#include "publish/service_files.hpp"
#include "publish/sums.hpp"

#include <deque>
#include <string>
#include <vector>

using namespace latmet;

namespace {

// Each piece by itself, so that a sanitizer sees its bounds.
struct Memory {
    std::deque<std::vector<char>> pieces;

    Allocator allocator() {
        return {[](size_t bytes, void *self) -> void * {
                    return static_cast<Memory *>(self)->pieces.emplace_back(bytes + 1).data();
                },
                this};
    }
};

void use(Text bytes) {
    Memory memory;
    const Allocator allocator = memory.allocator();
    publish::Figures figures;
    const int error = publish::decode(bytes, figures, allocator, allocator);
    REQUIRE(error == 0 || error == -EBADMSG);
    if (error != 0)
        return;
    const Text written = publish::encode(figures, allocator);
    publish::Figures again;
    REQUIRE(publish::decode(written, again, allocator, allocator) == 0);
    REQUIRE(publish::encode(again, allocator) == written);

    for (const publish::Scale scale : {publish::Scale::fine, publish::Scale::coarse}) {
        publish::Adder adder(allocator, scale);
        adder.add(figures, true);
        adder.add(again, false);
        publish::Figures *sum = adder.finish();
        REQUIRE(sum != nullptr && !publish::encode(*sum, allocator).empty());
        char buffer[256];
        format::Output out({buffer, sizeof buffer}, [](const char *, size_t, void *) { return 0; });
        format::write_json(out, sum->snapshot);
        REQUIRE(publish::take_away(sum->snapshot, figures.snapshot, allocator));
    }
}

} // namespace

FUZZ_TARGET(input) {
    const Text text(input.empty() ? "" : input.data(), input.size());
    if (publish::Entry entry; entry.parse(text))
        REQUIRE(publish::EntryName(entry).text() == text);
    use(text);
    // Or the search would never get past the checksums.
    std::string sealed(input);
    publish::renew_checksums({sealed.data(), sealed.size()});
    use({sealed.data(), sealed.size()});
}
