// The library's reader of shares, pasts and moments. Any bytes are read or refused. What is read
// can be added, subtracted and written, and reads back the same.
#include "format/json.hpp"
#include "fuzz/target.hpp"
#include "service/service_files.hpp"
#include "service/sums.hpp"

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
    service::Figures figures;
    const int error = service::decode(bytes, figures, allocator, allocator);
    REQUIRE(error == 0 || error == -EBADMSG);
    if (error != 0)
        return;
    const Text written = service::encode(figures, allocator);
    service::Figures again;
    REQUIRE(service::decode(written, again, allocator, allocator) == 0);
    REQUIRE(service::encode(again, allocator) == written);

    for (const service::Scale scale : {service::Scale::fine, service::Scale::coarse}) {
        service::Adder adder(allocator, scale);
        adder.add(figures, true);
        adder.add(again, false);
        service::Figures *sum = adder.finish();
        REQUIRE(sum != nullptr && !service::encode(*sum, allocator).empty());
        char buffer[256];
        format::Output out({buffer, sizeof buffer}, [](const char *, size_t, void *) { return 0; });
        format::write_json(out, sum->snapshot);
        REQUIRE(service::take_away(sum->snapshot, figures.snapshot, allocator));
    }
}

} // namespace

FUZZ_TARGET(input) {
    const Text text(input.empty() ? "" : input.data(), input.size());
    if (service::Entry entry; entry.parse(text))
        REQUIRE(service::EntryName(entry).text() == text);
    use(text);
    // Or the search would never get past the checksums.
    std::string sealed(input);
    service::renew_checksums({sealed.data(), sealed.size()});
    use({sealed.data(), sealed.size()});
}
