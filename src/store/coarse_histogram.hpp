#pragma once

#include "os/memory.hpp"
#include "store/dense_histogram.hpp"

namespace latmet::store {

// The histogram of last resort. Every row gets one when it is made, so that a later lack of memory
// loses precision but no calls. The row's lock guards it. It needs no constructor, since zeroed
// memory is an empty histogram, and so its pages are not resident until it is used.
template <class Count>
class BasicCoarseHistogram {
public:
    // Returns false if the bucket is full and there is no memory to count its wraps.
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
    BasicCoarseHistogram *wraps_; // how often each count has wrapped; null until one does
};

using CoarseHistogram = BasicCoarseHistogram<uint32_t>;

} // namespace latmet::store
