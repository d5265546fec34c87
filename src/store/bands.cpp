#include "store/bands.hpp"

namespace latmet::store {

Bands::Band *Bands::make_band(unsigned band, os::Need need) {
    if (bands_[band].get() == nullptr)
        bands_[band].release(os::run_memory.make<Band>(need)); // pairs with add_band_to
    return bands_[band].get();
}

bool Bands::add(uint64_t ns, os::Need need) {
    return make_band(stats::bucket_of(ns) / stats::band_size, need) != nullptr && try_add(ns);
}

bool Bands::add_band_to(unsigned band, Counts &sums) const {
    const Band *own = bands_[band].acquire(); // pairs with make_band
    if (own == nullptr)
        return false;
    // Bands are read in order, and are seldom in this CPU's cache.
    if (const Band *next = band + 1 < stats::band_count ? bands_[band + 1].get() : nullptr) {
        for (size_t i = 0; i < stats::band_size; i += os::cache_line / sizeof(uint64_t))
            __builtin_prefetch(&next->counts[i]);
    }
#pragma GCC unroll 8
    for (unsigned i = 0; i < stats::band_size; i++)
        sums[i] += own->counts[i].get();
    return true;
}

bool Bands::exchange_for_growth(unsigned band, Counts &counts) {
    Band *own = make_band(band, os::Need::detail);
    for (unsigned i = 0; own != nullptr && i < stats::band_size; i++) {
        const uint64_t before = own->counts[i].get();
        own->counts[i].set(counts[i]);
        counts[i] -= before;
    }
    return own != nullptr;
}

} // namespace latmet::store
