// Declares a member of a struct together with its JSON key and its arithmetic. The code that
// writes, parses, encodes, adds and subtracts snapshots walks these declarations, so it needs no
// list.
#pragma once

#include "stats/basics.hpp"

namespace latmet::stats {

// A key's rules are joined by `|`. A key that JSON lacks, or has as null, keeps its initial value.
enum KeyRule : unsigned {
    // The key is always written. A sum leaves its initial value, and a window has the later value.
    plain = 0,

    // How the key appears in JSON. A value is empty if it is 0 or false, or if its `empty()` says
    // so.
    null_if_empty = 1U << 0,
    absent_if_empty = 1U << 1,
    null_if_none_open = 1U << 2, // null if the same struct's `open_count` is 0
    required = 1U << 3,
    is_path = 1U << 4,            // never empty
    absent_if_unknown = 1U << 11, // see `unknown` in snapshot.hpp

    // What a sum and a window do with the key. A nested struct follows the rules of its own keys.
    summed = 1U << 5,  // added, and subtracted in a window: counts, totals and histograms
    gauge = 1U << 6,   // added, and not subtracted; lists are joined
    largest = 1U << 7, // the maximum
    common = 1U << 8,  // kept if all parts agree, and empty otherwise
    by_path = 1U << 9, // a list of rows, which are matched by their distinct paths
    events = 1U << 10, // a list of calls: a sum joins them, and a window has the new ones
    latest = 1U << 13, // one call: a sum has the one that ended last

    // The text is the name of a row or a site, which the library never frees. See packed.hpp.
    lasting = 1U << 12,
};

template <unsigned Rules>
struct Key {
    const char *name;
    uint32_t hash; // of the name

    static constexpr bool is(unsigned any_of) { return (Rules & any_of) != 0; }
};

template <int>
struct KeyNumber {};

// Begins a struct of keys. Error messages call the struct `noun_`, such as "a timer".
#define LATMET_KEYS(noun_)                                                                         \
    static constexpr const char *noun = noun_;                                                     \
    static constexpr int first_key = __COUNTER__ + 1

// The initial value follows the macro: LATMET_KEY(uint64_t, count, summed) = 0;
#define LATMET_KEY(type, member, rules) LATMET_KEY_NAMED(#member, type, member, rules)

#define LATMET_KEY_NAMED(name, type, member, rules)                                                \
    static void visit_key(KeyNumber<__COUNTER__ - first_key>, auto &visit, auto &...objects) {     \
        constexpr Key<(rules)> key{name, hash_of(name)};                                           \
        visit(key, objects.member...);                                                             \
    }                                                                                              \
    type member

// Ends a struct that goes into the binary format. The member holds the keys that a later release
// wrote, still encoded, so that this release can compact its files without losing them.
#define LATMET_KEYS_END Slice<const char> unknown_keys = {}

template <class T>
concept HasKeys = requires {
    T::first_key;
};

// Calls visit(key, object.member, others.member...) for each key, in the order of declaration.
template <int Number = 0, class Object>
void for_each_key(auto &&visit, Object &object, auto &...others) {
    if constexpr (requires { Object::visit_key(KeyNumber<Number>(), visit, object); }) {
        Object::visit_key(KeyNumber<Number>(), visit, object, others...);
        for_each_key<Number + 1>(visit, object, others...);
    }
}

} // namespace latmet::stats
