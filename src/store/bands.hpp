// The histogram that calls are recorded in. A band is the 64 buckets of one power of two.
#pragma once

#include "os/memory.hpp"
#include "store/dense_histogram.hpp"

namespace latmet::store {

// A duration below this limit (134 ms) is called near, and any other is far. One load finds a near
// duration's band, and a queue of near durations can be summed in 32 bits.
constexpr unsigned near_bits = 27;
constexpr uint64_t near_limit_ns = uint64_t{1} << near_bits;
constexpr unsigned near_band_count = near_bits - stats::band_bits + 1;

// A histogram with one writer at a time, and any number of readers. Each band is allocated when it
// is first used.
//
// The counts are narrow to save memory, so they wrap. A quarter is a fourth of a count's range. At
// least once in every quarter of calls, the writer calls `carry`. That notes, in a second
// histogram, how many whole quarters each bucket has passed. A bucket cannot have wrapped since its
// note, so a reader works out the true count from the note and the narrow count.
template <class Count>
class BasicBands {
    static constexpr unsigned quarter_bits = sizeof(Count) * 8 - 2;

public:
    static constexpr uint64_t quarter = uint64_t{1} << quarter_bits;

    // A reader's copy of the histogram.
    struct Copy {
        uint64_t used;    // a bit for each band of `counts` that was copied
        uint64_t carried; // the same for `quarters`
        Count counts[stats::band_count][stats::band_size];
        uint32_t quarters[stats::band_count][stats::band_size];

        // The number of calls in the near bands. It wraps, as each count does.
        Count near_calls() const {
            Count sum = 0;
            for_each_band(used % (uint64_t{1} << near_band_count), [&](unsigned band) {
                for (const Count count : counts[band])
                    sum += count;
            });
            return sum;
        }

        void add_to(DenseHistogram &histogram) const {
            for_each_band(used, [&](unsigned band) {
                DenseHistogram::Band &sums = histogram.band(band);
                if ((carried >> band & 1) == 0) {
                    for (unsigned i = 0; i < stats::band_size; i++)
                        sums[i] += counts[band][i];
                    return;
                }
                for (unsigned i = 0; i < stats::band_size; i++)
                    sums[i] += whole(counts[band][i], quarters[band][i]);
            });
        }
    };

    // A bit for each band that can take a call.
    uint64_t ready() const { return ready_; }

    // Allocates the band of `ns` if it is missing. Returns false if that band cannot take a call.
    bool make_ready(uint64_t ns, os::Need need) {
        const unsigned band = stats::band_of(ns);
        if (counts_.find(band) == nullptr && counts_.make(band, need) != nullptr)
            ready_ |= uint64_t{1} << band;
        return (ready_ >> band & 1) != 0;
    }

    // These two count a call in a band that is ready. The first is quicker, and takes only near
    // durations. Their release stores pair with Shelf::copy_to.
    [[gnu::always_inline]] void add_near(uint32_t ns) {
        const unsigned top = stats::top_bit_of(ns | stats::band_size / 2);
        const size_t band = size_t{top} - (stats::band_bits - 1);
        counts_.near[band]
            .load_as_writer()
            ->counts[(ns >> shifts[band]) % stats::band_size]
            .increment_as_writer();
    }

    void add(uint64_t ns) {
        counts_.find(stats::band_of(ns))->counts[stats::place_in_band(ns)].increment_as_writer();
    }

    // Notes how many quarters each bucket has passed. If there is no memory for a band's notes,
    // that band stops being ready, so that its counts never wrap unnoticed.
    void carry() {
        for_each_band(ready_, [&](unsigned band) {
            if (!carry_band(band))
                ready_ &= ~(uint64_t{1} << band);
        });
    }

    // Any thread may call this. It copies the notes first, so that no count is older than its note.
    void copy_to(Copy &copy) const {
        const Shelf<uint32_t> *quarters = quarters_.load_acquire(); // pairs with make_quarters
        copy.carried = quarters != nullptr ? quarters->copy_to(copy.quarters) : 0;
        copy.used = counts_.copy_to(copy.counts);
    }

private:
    // The bands of one histogram. Few rows have far calls, so even the pointers to the far bands
    // are allocated on first use.
    template <class Word>
    struct Shelf {
        struct Band {
            os::Atomic<Word> counts[stats::band_size];
        };
        struct Far {
            os::Atomic<Band *> bands[stats::band_count - near_band_count];
        };

        os::Atomic<Band *> near[near_band_count];
        os::Atomic<Far *> far;

        // Returns null if the band is missing. The acquire loads pair with the stores in `make`.
        Band *find(unsigned band) const {
            if (band < near_band_count)
                return near[band].load_acquire();
            const Far *rest = far.load_acquire();
            return rest != nullptr ? rest->bands[band - near_band_count].load_acquire() : nullptr;
        }

        Band *make(unsigned band, os::Need need) {
            const bool is_near = band < near_band_count;
            if (!is_near && far.load_relaxed() == nullptr)
                far.store_release(os::run_memory.make<Far>(need));
            if (is_near || far.load_relaxed() != nullptr) {
                (is_near ? near[band] : far.load_relaxed()->bands[band - near_band_count])
                    .store_release(os::run_memory.make<Band>(need));
            }
            return find(band);
        }

        // Returns a bit for each band that it copied.
        uint64_t copy_to(Word (*copies)[stats::band_size]) const {
            uint64_t used = 0;
            const unsigned end =
                far.load_relaxed() != nullptr ? stats::band_count : near_band_count;
            // The bands are seldom in this CPU's cache, so prefetch them all before reading any.
            for (unsigned band = 0; band < end; band++) {
                const Band *own = find(band);
                used |= uint64_t{own != nullptr} << band;
                for (size_t i = 0; own != nullptr && i < sizeof(Band); i += os::cache_line)
                    __builtin_prefetch(&own->counts[i / sizeof(Word)]);
            }
            for_each_band(used, [&](unsigned band) {
                const Band &own = *find(band);
                // The acquire loads pair with the stores in add_near, add and carry_band.
#pragma GCC unroll 16
                for (unsigned i = 0; i < stats::band_size; i++)
                    copies[band][i] = own.counts[i].load_acquire();
            });
            return used;
        }
    };

    // For each near band, the base-2 logarithm of its buckets' width.
    static constexpr uint8_t shifts[near_band_count] = {0,  0,  1,  2,  3,  4,  5,  6,  7,  8,  9,
                                                        10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20};

    // A bucket's true count, from its narrow count and its note.
    static uint64_t whole(Count count, uint32_t quarters) {
        const uint64_t passed = uint64_t{quarters} << quarter_bits;
        return passed + static_cast<Count>(count - passed);
    }

    // Returns false if the band needs notes and there is no memory for them.
    bool carry_band(unsigned band) {
        const Shelf<uint32_t> *quarters = quarters_.load_relaxed();
        auto *notes = quarters != nullptr ? quarters->find(band) : nullptr;
        for (unsigned i = 0; i < stats::band_size; i++) {
            const uint32_t noted = notes != nullptr ? notes->counts[i].load_relaxed() : 0;
            const uint64_t count = whole(counts_.find(band)->counts[i].load_relaxed(), noted);
            if (count < quarter)
                continue;
            if (notes == nullptr)
                notes = make_quarters(band);
            if (notes == nullptr)
                return false;
            // This pairs with Shelf::copy_to. A reader that sees the note sees at least this count.
            notes->counts[i].store_release(static_cast<uint32_t>(count >> quarter_bits));
        }
        return true;
    }

    typename Shelf<uint32_t>::Band *make_quarters(unsigned band) {
        if (quarters_.load_relaxed() == nullptr)
            quarters_.store_release(os::run_memory.make<Shelf<uint32_t>>(os::Need::exactness));
        return quarters_.load_relaxed() != nullptr
                   ? quarters_.load_relaxed()->make(band, os::Need::exactness)
                   : nullptr;
    }

    uint64_t ready_ = 0;
    Shelf<Count> counts_;
    os::Atomic<Shelf<uint32_t> *> quarters_;
};

using Bands = BasicBands<uint32_t>;

} // namespace latmet::store
