#pragma once

#include "os/memory.hpp"

namespace latmet::service {

// Bytes that outlast a tick. Each change is a single store, so a fork child finds them whole.
class KeptText {
public:
    Text get() const {
        const Kept *kept = kept_.load_acquire(); // pairs with replace
        return kept != nullptr ? kept->text : Text();
    }

    // Takes over `memory`, in which `text` lies. Returns false, with no change, if memory is short.
    bool adopt(Text text, os::Scratch &memory) {
        void *room = memory.allocator().reserve<Kept>(1);
        if (room != nullptr)
            replace(new (room) Kept{text, memory.keep()});
        return room != nullptr;
    }

    // It is left empty if memory is short.
    void copy(Text text) {
        os::Scratch memory(text.size + 2 * sizeof(Kept) + 1);
        if (text.empty() || !memory.allocator().keep(text) || !adopt(text, memory))
            clear();
    }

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
