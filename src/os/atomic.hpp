#pragma once

#include "stats/basics.hpp"

namespace latmet::os {

// Unlike std::atomic it never calls into libstdc++, and each ordering has a short name.
// Exchanges are sequentially consistent.
template <class T>
class Atomic {
public:
    constexpr Atomic() = default;
    constexpr Atomic(T value) : value_(value) {}
    Atomic(const Atomic &) = delete;
    Atomic &operator=(const Atomic &) = delete;

    T get() const { return load<__ATOMIC_RELAXED>(); }
    void set(T value) { __atomic_store(&value_, &value, __ATOMIC_RELAXED); }
    // For the one thread that writes it. Unlike `get`, it can be part of another instruction.
    T own() const { return value_; }
    T acquire() const { return load<__ATOMIC_ACQUIRE>(); }
    void release(T value) { __atomic_store(&value_, &value, __ATOMIC_RELEASE); }
    T get_in_order() const { return load<__ATOMIC_SEQ_CST>(); }

    T exchange(T value) { return __atomic_exchange_n(&value_, value, __ATOMIC_SEQ_CST); }
    bool replace(T expected, T value) {
        return __atomic_compare_exchange_n(&value_, &expected, value, false, __ATOMIC_SEQ_CST,
                                           __ATOMIC_SEQ_CST);
    }
    // Both give the new value.
    T add(T amount) { return __atomic_add_fetch(&value_, amount, __ATOMIC_SEQ_CST); }
    T subtract(T amount) { return __atomic_sub_fetch(&value_, amount, __ATOMIC_SEQ_CST); }

    // Cheaper than `add`, for a value that has one writer at a time.
    void bump(T amount = 1) { set(get() + amount); }

    // The same with `release`, where each instruction counts: compilers make three of it.
    [[gnu::always_inline]] void count_one() {
#if defined(__x86_64__)
        if constexpr (sizeof(T) == sizeof(uint32_t)) {
            asm volatile("incl %0" : "+m"(value_) : : "cc");
            return;
        }
#endif
        release(static_cast<T>(get() + 1));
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

// How often a reader tries before it gives way to a writer that keeps overtaking it.
constexpr int max_read_attempts = 1000;

// A few words with one writer at a time, which never waits. The writer fills the spare copy and
// then switches, so one that is preempted, or left behind by a fork, holds up no reader.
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
        const uint64_t version = version_.own();
        // Release: a reader that sees a word also sees the version before it, and tries again.
#pragma GCC unroll 8
        for (size_t i = 0; i < Count; i++)
            copies_[i][~version % 2].release(next_word(i, copies_[i][version % 2].own()));
        version_.release(version + 1); // pairs with the first load in try_read
    }

    // How many writes there have been.
    uint64_t version() const {
        return version_.acquire();
    }

    // For the writer.
    uint64_t word(size_t index) const {
        return copies_[index][version_.own() % 2].own();
    }

    // Reads as many words as there is room for. Fails if a write finished meanwhile.
    template <size_t Wanted>
    bool try_read(uint64_t (&words)[Wanted]) const {
        static_assert(Wanted <= Count);
        const uint64_t version = version_.acquire();
#pragma GCC unroll 8
        for (size_t i = 0; i < Wanted; i++)
            words[i] = copies_[i][version % 2].acquire();
        return version_.get() == version;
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

// Pointers are kept in whole words, so that the structs of the ABI are the same everywhere.
template <class T>
uint64_t word_of(T *pointer) {
    return reinterpret_cast<uintptr_t>(pointer);
}

template <class T>
T *pointer_in(uint64_t word) {
    return reinterpret_cast<T *>(static_cast<uintptr_t>(word)); // NOLINT(performance-no-int-to-ptr)
}

} // namespace latmet::os
