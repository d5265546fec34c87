#pragma once

#include "os/memory.hpp"

namespace latmet::service {

// Bytes that outlast a tick. It changes by single stores, so a fork child finds it whole.
class KeptText {
public:
    Text get() const {
        const Kept *kept = kept_.load_acquire(); // pairs with replace
        return kept != nullptr ? kept->text : Text();
    }

    // Takes over `memory`, which `text` lies in. `place` comes from `reserve`.
    void set(Text text, os::Scratch &memory, void *place) {
        replace(new (place) Kept{text, memory.keep()});
    }
    // Apart from `set`, so that that cannot fail. Null if there is no memory.
    static void *reserve(os::Scratch &memory) { return memory.allocator().reserve<Kept>(1); }

    void take_from(KeptText &other) { replace(other.kept_.exchange(nullptr)); }
    void clear() { replace(nullptr); }

private:
    struct Kept {
        Text text;
        os::Chunk *memory;
    };

    void replace(Kept *next) {
        if (const Kept *old = kept_.exchange(next))
            os::Scratch::free(old->memory);
    }

    os::Atomic<Kept *> kept_;
};

} // namespace latmet::service
