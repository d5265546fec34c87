#include "store/cell.hpp"

namespace latmet::store {

bool Cell::add(uint64_t ns, uint64_t nested_ns) {
    if (!bands_.add(ns, os::Need::speed))
        return false;
    stats::Moments moments;
    try_read(moments);
    moments.add_call(ns, nested_ns);
    // Each copy's upper words are written while it is the spare one.
    write_upper(moments.count, moments);
    publish(moments.count, ns, moments.total.word[0], moments.nested.word[0],
            moments.squares.word[0]);
    write_upper(moments.count + 1, moments);
    return true;
}

void Cell::write_upper(uint64_t count, const stats::Moments &moments) {
    // Release: as in publish.
    Upper &to = upper_[count % 2];
    to.total.release(moments.total.word[1]);
    to.nested.release(moments.nested.word[1]);
    to.squares[0].release(moments.squares.word[1]);
    to.squares[1].release(moments.squares.word[2]);
}

bool Cell::try_read(stats::Moments &moments) const {
    // Acquire, all of them: pairs with publish and write_upper.
    moments.count = count_.acquire();
    const size_t copy = moments.count % 2;
    const Upper &upper = upper_[copy];
    moments.total.word[0] = lower_.total[copy].acquire();
    moments.nested.word[0] = lower_.nested[copy].acquire();
    moments.squares.word[0] = lower_.squares[copy].acquire();
    moments.total.word[1] = upper.total.acquire();
    moments.nested.word[1] = upper.nested.acquire();
    moments.squares.word[1] = upper.squares[0].acquire();
    moments.squares.word[2] = upper.squares[1].acquire();
    moments.min = min_.acquire();
    moments.max = max_.acquire();
    return count_.get() == moments.count;
}

bool Cell::read(stats::Moments &moments) const {
    for (int attempt = 0; attempt < os::max_read_attempts; attempt++) {
        if (try_read(moments))
            return true;
    }
    return false;
}

} // namespace latmet::store
