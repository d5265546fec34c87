#pragma once

#include "store/label.hpp"

namespace latmet::store {

// A row's slowest labelled calls, slowest first. The row's lock guards it.
class Slowest {
public:
    struct Entry {
        uint64_t ns;
        Label label;
    };

    // `most` is the `slowest` setting.
    void add(uint64_t ns, const Label &label, size_t most);
    void keep_at_most(size_t most) { size_ = lesser(size_, most); }

    // The shortest duration that would get a call into the list.
    uint64_t least_ns(size_t most) const;
    Slice<const Entry> entries() const { return {entries_, size_}; }

private:
    bool grow(size_t most);

    Entry *entries_ = nullptr;
    size_t size_ = 0;
    size_t capacity_ = 0;
};

} // namespace latmet::store
