#include "store/cell.hpp"

namespace latmet::store {
namespace {

using Pair [[gnu::vector_size(16)]] = uint64_t;

[[gnu::always_inline]] inline void add_squares_of_lower_halves(Pair &sums, const Pair &words) {
#ifdef __SSE2__
    // The compiler does not see that one instruction does this.
    using Halves [[gnu::vector_size(16)]] = int;
    const auto halves = bit_cast<Halves>(words);
    sums += bit_cast<Pair>(__builtin_ia32_pmuludq128(halves, halves));
#else
    sums += (words & UINT32_MAX) * (words & UINT32_MAX);
#endif
}

uint64_t lowest_in(unsigned band) {
    return stats::lowest_of(band * stats::band_size);
}

// Adds `amount` to a number of `Count` words, whose least significant word is first.
template <size_t Count>
void add_words(uint64_t *words, const stats::Wide<2> &amount) {
    bool carry = false;
    for (size_t i = 0; i < Count; i++) {
        const bool first = __builtin_add_overflow(words[i], i < 2 ? amount.word[i] : 0, &words[i]);
        carry = __builtin_add_overflow(words[i], uint64_t{carry}, &words[i]) || first;
    }
}

} // namespace

bool Cell::add(uint64_t ns, uint64_t nested_ns) {
    if (!bands_.make_ready(ns, os::Need::speed))
        return false;
    min_.store_relaxed(lesser(min_.load_relaxed(), ns));
    max_.store_relaxed(greater(max_.load_relaxed(), ns));
    if (ns >= near_limit_ns) {
        bands_.add(ns);
        book(far_count, 1, ns, nested_ns, stats::multiply(ns, ns));
        return true;
    }
    choose_usual_range(stats::band_of(ns));
    enqueue(ns, nested_ns);
    return true;
}

// The usual range is the unbroken run of ready near bands that includes `band`, cut to the minimum
// and the maximum so far.
void Cell::choose_usual_range(unsigned band) {
    const uint64_t gaps = ~bands_.ready() | uint64_t{1} << near_band_count;
    const uint64_t gaps_below = gaps % (uint64_t{1} << band);
    const unsigned first = gaps_below != 0 ? stats::top_bit_of(gaps_below) + 1 : 0;
    const unsigned end = band + static_cast<unsigned>(__builtin_ctzll(gaps >> band));
    usual_from_ns_ = greater(lowest_in(first), min_.load_relaxed());
    usual_width_ns_ = lesser(lowest_in(end) - 1, max_.load_relaxed()) + 1 - usual_from_ns_;
}

void Cell::book_queue() {
    Pair sums = {};
    Pair squares_sums = {};
#pragma GCC unroll 16
    for (size_t i = 0; i < queue_size; i += 2) {
        const Pair calls = {queue_[i].load_as_writer(), queue_[i + 1].load_as_writer()};
        sums += calls;
        add_squares_of_lower_halves(squares_sums, calls);
    }
#pragma GCC unroll 32
    for (const os::Atomic<uint64_t> &call : queue_)
        bands_.add_near(static_cast<uint32_t>(call.load_as_writer()));
    const uint64_t both = sums[0] + sums[1];
    book(near_count, queue_size, both & UINT32_MAX, both >> 32, squares_sums[0] + squares_sums[1]);
}

// Adds to the sums. `count` is near_count or far_count.
[[gnu::always_inline]] inline void Cell::book(size_t count, uint64_t calls, uint64_t total_ns,
                                              uint64_t nested_ns, stats::Sum square) {
    Sums::Words sums;
#pragma GCC unroll 16
    for (size_t i = 0; i < words; i++)
        sums[i] = sums_.word(i);
    sums[count] += calls;
    add_words<2>(sums + total, total_ns);
    add_words<2>(sums + nested, nested_ns);
    add_words<3>(sums + squares, square);
    sums_.write(sums);
    if (sums[count] % Bands::quarter == 0) [[unlikely]] {
        bands_.carry();
        usual_width_ns_ = 0; // a band may have stopped being ready
    }
}

// This tries again only if the writer has finished a booking meanwhile, so it never waits for a
// writer that is preempted.
void Cell::read(Reading &reading) const {
    for (;;) {
        const uint64_t version = sums_.version();
        if (!sums_.try_read(reading.sums))
            continue;
        // Both acquire loads pair with the stores in `enqueue`. So if an entry has been reused, the
        // test below sees the booking that came before that.
        reading.waiting = lesser(queue_size, enqueued_.load_acquire() -
                                                 static_cast<uint32_t>(reading.sums[near_count]));
        for (uint32_t i = 0; i < reading.waiting; i++)
            reading.queue[i] = queue_[i].load_acquire();
        if (sums_.version() == version)
            return;
    }
}

stats::Moments Cell::moments() const {
    Reading reading;
    read(reading);
    stats::Moments moments;
    moments.count = reading.sums[near_count] + reading.sums[far_count] + reading.waiting;
    memcpy(moments.total.word, reading.sums + total, sizeof moments.total);
    memcpy(moments.nested.word, reading.sums + nested, sizeof moments.nested);
    memcpy(moments.squares.word, reading.sums + squares, sizeof moments.squares);
    for (uint32_t i = 0; i < reading.waiting; i++) {
        const uint64_t ns = reading.queue[i] & UINT32_MAX;
        moments.total += ns;
        moments.nested += reading.queue[i] >> 32;
        moments.squares += ns * ns;
    }
    moments.min = min_.load_relaxed();
    moments.max = max_.load_relaxed();
    return moments;
}

// The writer may be half-way through booking the queue, so some queued calls may be in the bands
// already. It books them in order. So the calls that the bands have beyond the sums are the first
// ones of the queue, and only the rest must be added here.
//
// A copy of the bands is not taken at one instant. It can be trusted if the writer booked nothing
// since the previous copy, or had booked the whole queue before this copy began.
void Cell::add_histogram_to(DenseHistogram &histogram, Bands::Copy &copy) const {
    Reading reading;
    read(reading);
    uint32_t booked = 0;
    for (bool is_trusted = false; !is_trusted;) {
        bands_.copy_to(copy);
        const uint32_t before = booked;
        booked = copy.near_calls() - static_cast<uint32_t>(reading.sums[near_count]);
        const bool writer_stood_still = booked == before;
        const bool queue_was_booked = before >= queue_size;
        is_trusted = writer_stood_still || queue_was_booked;
    }
    copy.add_to(histogram);
    for (uint32_t i = booked; i < reading.waiting; i++)
        histogram.add(stats::bucket_of(reading.queue[i] & UINT32_MAX), 1);
}

} // namespace latmet::store
