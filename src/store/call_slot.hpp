// Where an open call is kept so that other threads can see it, and what they see.
#pragma once

#include "os/usage.hpp"
#include "store/label.hpp"
#include "store/trace.hpp"

namespace latmet::store {

struct Row;
struct SpanSlot;
struct Thread;

// The last line that an open call has had.
enum class LastLine { none, stuck, abandoned };

// Holds one open call at a time, and is used again for the next. It is in the library's own memory,
// so any thread may read it at any time. A reader checks `generation` before and after it reads the
// other members, and discards them if it has changed.
struct CallSlot {
    // Set in the generation of a call that has a baseline for `cause`. So other calls need not
    // clear the baseline of the call before.
    static constexpr uint64_t has_baseline = uint64_t{1} << 63;

    os::Atomic<Row *> row;           // null hides the call
    os::Atomic<uint64_t> generation; // 0 while no call is open, and different for each call
    os::Atomic<uint64_t> start_ns;
    // When a call last ended here. It tells a waiter how long this thread may have held a lock.
    os::Atomic<uint64_t> ended_ns;
    // The limit that the code gave, minus one. The code gives 0 for no limit, which thus becomes
    // the longest.
    os::Atomic<uint64_t> below_limit_ns{never};
    SharedLabel label;

    // Only the monitor uses these: the call that was last due a stuck line, and its age then.
    uint64_t reported_generation = 0;
    uint64_t reported_age_ns = 0;
    // The generation of the call that last had a line, inverted if that said it was abandoned.
    os::Atomic<uint64_t> logged_generation;

    SharedTrace trace; // only scopes and spans have one of their own

    bool is_open() const { return generation.load_relaxed() != 0; }
    // Only for the thread that opened the call.
    uint64_t limit_in_code_ns() const { return below_limit_ns.load_as_writer() + 1; }

    // The caller has stored the row, the limit and any baseline, each with `release`.
    void open(uint64_t new_generation, uint64_t now_ns) {
        // Release: a reader that sees this time also sees that the call before was closed.
        start_ns.store_release(now_ns);
        generation.store_release(new_generation); // pairs with the first load in read_slot
    }

    void close() { generation.store_release(0); }

    // Any thread may call these two.
    LastLine last_line_of(uint64_t call) const {
        const uint64_t logged = logged_generation.load_relaxed();
        return logged == call    ? LastLine::stuck
               : logged == ~call ? LastLine::abandoned
                                 : LastLine::none;
    }
    void note_line(uint64_t call, LastLine line) {
        if (last_line_of(call) != LastLine::abandoned)
            logged_generation.store_relaxed(line == LastLine::stuck ? call : ~call);
    }
};

// A thread's use of the CPU when its open call began. The monitor reads it to explain a stuck call.
class Baseline {
public:
    void store(const os::Usage &usage) {
        const auto words = bit_cast<Words>(usage);
#pragma GCC unroll 8
        for (size_t i = 0; i < word_count; i++)
            words_[i].store_release(words.word[i]); // as in CallSlot::open
    }

    // `generation` is that of the open call. The result's `thread` is 0 if the call has none.
    os::Usage load(uint64_t generation) const {
        Words words{};
        for (size_t i = 0; i < word_count && (generation & CallSlot::has_baseline) != 0; i++)
            words.word[i] = words_[i].load_acquire();
        os::Usage usage;
        __builtin_memcpy(static_cast<void *>(&usage), &words, sizeof usage);
        return usage;
    }

private:
    static constexpr size_t word_count = sizeof(os::Usage) / sizeof(uint64_t);

    struct Words {
        uint64_t word[word_count];
    };

    os::Atomic<uint64_t> words_[word_count];
};

// An open call, as another thread saw it at one instant. The call may have ended since.
struct CallView {
    CallSlot *slot = nullptr;
    uint64_t generation = 0;
    Row *row = nullptr;
    uint64_t start_ns = 0;
    uint32_t thread = 0;
    uint64_t limit_ns = 0; // past which it is slow
    SpanSlot *span = nullptr;
    // 0 if the code gave none. A classic timer or a span gets its limit only at its end, so it has
    // the one with which an earlier call ended.
    uint64_t limit_in_code_ns = 0;

    // A span has none of the following, since it belongs to no thread.
    Thread *owner = nullptr;
    const Baseline *baseline = nullptr;
    uintptr_t stack_pointer = 0; // of the function that began the call, or 0 if that is unknown
    // The row under which the call is expected to end. It differs from `row` for a classic timer,
    // which is open under the name of its function. It is null if that timer has never ended.
    const Row *end_row = nullptr;

    bool is_span() const { return owner == nullptr; }
    bool is_still_open() const { return slot->generation.load_acquire() == generation; }
    uint64_t age_ns(uint64_t now_ns) const { return saturating_subtract(now_ns, start_ns); }
};

} // namespace latmet::store
