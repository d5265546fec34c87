#pragma once

#include "os/memory.hpp"
#include "stats/histogram.hpp"

namespace latmet::store {

// A histogram with one writer at a time, and any readers. Each band is allocated on first use.
class Bands {
public:
    using Counts = uint64_t[stats::band_size];

    // Gives false if the band for `ns` has not been allocated.
    bool try_add(uint64_t ns) {
        Band *band = bands_[stats::band_of(ns)].get();
        if (band == nullptr) [[unlikely]]
            return false;
        band->counts[stats::place_in_band(ns)].bump();
        return true;
    }

    // Gives false if there is no memory for the band.
    bool add(uint64_t ns, os::Need need);

    // Adds one band to `sums`. Gives false if it has never been used.
    bool add_band_to(unsigned band, Counts &sums) const;

    // Stores `counts`, and leaves in them how much each has grown.
    bool exchange_for_growth(unsigned band, Counts &counts);

private:
    struct Band {
        os::Atomic<uint64_t> counts[stats::band_size];
    };

    Band *make_band(unsigned band, os::Need need);

    os::Atomic<Band *> bands_[stats::band_count];
};

} // namespace latmet::store
