// Atomic values, and Versioned, which lets readers take several words as one without a lock.
#pragma once

#include "stats/basics.hpp"

namespace latmet::os {

// Like std::atomic, but it never calls into libstdc++. Each method names its memory ordering, and
// those that both read and write are sequentially consistent.
template <class T>
class Atomic {
public:
    constexpr Atomic() = default;
    constexpr Atomic(T value) : value_(value) {}
    Atomic(const Atomic &) = delete;
    Atomic &operator=(const Atomic &) = delete;

    T load_relaxed() const { return load<__ATOMIC_RELAXED>(); }
    T load_acquire() const { return load<__ATOMIC_ACQUIRE>(); }
    T load_seq_cst() const { return load<__ATOMIC_SEQ_CST>(); }
    void store_relaxed(T value) { __atomic_store(&value_, &value, __ATOMIC_RELAXED); }
    void store_release(T value) { __atomic_store(&value_, &value, __ATOMIC_RELEASE); }

    T exchange(T value) { return __atomic_exchange_n(&value_, value, __ATOMIC_SEQ_CST); }
    bool compare_exchange(T expected, T value) {
        return __atomic_compare_exchange_n(&value_, &expected, value, false, __ATOMIC_SEQ_CST,
                                           __ATOMIC_SEQ_CST);
    }
    T add_fetch(T amount) { return __atomic_add_fetch(&value_, amount, __ATOMIC_SEQ_CST); }
    T sub_fetch(T amount) { return __atomic_sub_fetch(&value_, amount, __ATOMIC_SEQ_CST); }

    // The methods below are cheaper, and only the value's one writer may call them.

    // A plain load, which the compiler can merge into another instruction.
    T load_as_writer() const { return value_; }
    void add_as_writer(T amount = 1) { store_relaxed(load_relaxed() + amount); }

    // Compares with relaxed ordering. Compilers would spend an instruction on the load.
    [[gnu::always_inline]] bool exceeds(T other) const {
#if defined(__x86_64__)
        bool is_above;
        asm volatile("cmp %2, %1" : "=@cca"(is_above) : "m"(value_), "r"(other));
        return is_above;
#else
        return load_relaxed() > other;
#endif
    }

    // Adds 1 with release ordering. Compilers would make three instructions of this.
    [[gnu::always_inline]] void increment_as_writer() {
#if defined(__x86_64__)
        // NOLINTBEGIN(bugprone-branch-clone): clang-tidy does not compare assembly
        if constexpr (sizeof(T) == sizeof(uint32_t))
            asm volatile("incl %0" : "+m"(value_) : : "cc");
        else if constexpr (sizeof(T) == sizeof(uint64_t))
            asm volatile("incq %0" : "+m"(value_) : : "cc");
        // NOLINTEND(bugprone-branch-clone)
        else
#endif
            store_release(static_cast<T>(load_relaxed() + 1));
    }

private:
    // Clang takes an enumeration only in this form of the built-in.
    template <int Order>
    [[gnu::always_inline]] T load() const {
        T value;
        __atomic_load(&value_, &value, Order);
        return value;
    }

    // 32-bit x86 would otherwise let a 64-bit value straddle cache lines.
    alignas(sizeof(T)) T value_{}; // NOLINT(bugprone-sizeof-expression): T may be a pointer
};

constexpr size_t cache_line = 64;

// How often a reader tries again before it gives up on a value that keeps changing.
constexpr int max_read_attempts = 1000;

// A sequence lock over two copies of a few words. There is one writer at a time, and it never
// waits. The writer fills the spare copy and then raises the version, whose low bit selects the
// current copy. So a writer that is preempted, or lost in a fork, holds up no reader.
template <size_t Count>
class Versioned {
public:
    using Words = uint64_t[Count];

    void write(const Words &words) {
        change([&](size_t index, uint64_t) { return words[index]; });
    }

    // Each word becomes `next_word(index, word)`.
    template <class NextWord>
    [[gnu::always_inline]] void change(NextWord next_word) {
        const uint64_t version = version_.load_as_writer();
        // These releases pair with the loads of words in try_read. A reader that sees a new word in
        // its copy also sees that the version has changed since it chose that copy.
#pragma GCC unroll 8
        for (size_t i = 0; i < Count; i++)
            copies_[i][~version % 2].store_release(
                next_word(i, copies_[i][version % 2].load_as_writer()));
        version_.store_release(version + 1); // pairs with the first load in try_read
    }

    // How many writes there have been.
    uint64_t version() const {
        return version_.load_acquire(); // pairs with the last store in change
    }

    // Only the writer may call this.
    uint64_t word(size_t index) const {
        return copies_[index][version_.load_as_writer() % 2].load_as_writer();
    }

    // Reads the first `Wanted` words. Returns false if a write finished meanwhile.
    template <size_t Wanted>
    bool try_read(uint64_t (&words)[Wanted]) const {
        static_assert(Wanted <= Count);
        const uint64_t version = version_.load_acquire();
#pragma GCC unroll 8
        for (size_t i = 0; i < Wanted; i++)
            words[i] = copies_[i][version % 2].load_acquire();
        return version_.load_relaxed() == version;
    }

    bool read(Words &words) const {
        for (int attempt = 0; attempt < max_read_attempts; attempt++) {
            if (try_read(words))
                return true;
        }
        return false;
    }

private:
    Atomic<uint64_t> version_;
    Atomic<uint64_t> copies_[Count][2];
};

// These two keep a pointer in 64 bits, so that the ABI's structs are the same on every
// architecture.
template <class T>
uint64_t word_of(T *pointer) {
    return reinterpret_cast<uintptr_t>(pointer);
}

template <class T>
T *pointer_in(uint64_t word) {
    return reinterpret_cast<T *>(static_cast<uintptr_t>(word)); // NOLINT(performance-no-int-to-ptr)
}

} // namespace latmet::os
