#include "stats/moments.hpp"

namespace latmet::stats {

void Moments::add_call(uint64_t ns, uint64_t nested_ns) {
    count++;
    total += ns;
    nested += nested_ns;
    squares += multiply(ns, ns);
    min = lesser(min, ns);
    max = greater(max, ns);
}

void Moments::add(const Moments &other) {
    count += other.count;
    total += other.total;
    nested += other.nested;
    squares += other.squares;
    min = lesser(min, other.min);
    max = greater(max, other.max);
}

double Moments::stddev() const {
    if (count == 0)
        return 0;
    const Wide<4> scaled_variance = multiply(Wide<1>(count), squares) - multiply(total, total);
    return __builtin_sqrt(scaled_variance.to_double()) / static_cast<double>(count);
}

} // namespace latmet::stats
