#pragma once

#include "os/memory.hpp"
#include "store/dense_histogram.hpp"

namespace latmet::store {

// What a row has from its birth, so that a lack of memory costs precision and never calls. The
// row's lock guards it. Zeroed memory is an empty one, whose pages need not be resident.
template <class Count>
class BasicCoarseHistogram {
public:
    // Gives false if a full bucket has no memory to carry into.
    bool add(unsigned bucket) {
        if (counts_[bucket] == static_cast<Count>(~Count())) {
            if (wraps_ == nullptr)
                wraps_ = os::run_memory.make<BasicCoarseHistogram>(os::Need::exactness);
            if (wraps_ == nullptr || !wraps_->add(bucket))
                return false;
        }
        counts_[bucket]++;
        return true;
    }

    void add_to(DenseHistogram &histogram, uint64_t weight = 1) const {
        for (unsigned bucket = 0; bucket < stats::coarse_bucket_count; bucket++) {
            if (counts_[bucket] != 0)
                histogram.add(stats::fine_bucket_for(bucket), counts_[bucket] * weight);
        }
        if (wraps_ != nullptr)
            wraps_->add_to(histogram, weight << sizeof(Count) * 8);
    }

private:
    Count counts_[stats::coarse_bucket_count];
    BasicCoarseHistogram *wraps_;
};

using CoarseHistogram = BasicCoarseHistogram<uint32_t>;

} // namespace latmet::store
