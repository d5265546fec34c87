// A thread's call tree. It has a node for each path that the thread has taken, and knows which node
// is the innermost open scope. A hash table finds a node from its parent and its site. Other
// threads may call only list_open_scopes.
#pragma once

#include "store/name_index.hpp"
#include "store/node.hpp"
#include "store/site.hpp"

namespace latmet::store {

constexpr uint32_t max_scope_depth = 100;

// A scope's row is under its parent's row. Every other kind of timer is flat: its row is at the top
// level, and it has a node only so that it can be listed as a step of the enclosing scope. The
// value is added to a node's key, so that one site can have a node of each kind.
enum class Kind : uint32_t { scope = 0, flat = 0x40015555 };

// What an empty slot points to, so that a look-up needs no test for null.
inline constinit Node no_node;

class Tree {
public:
    constexpr Tree() {
        for (Slot &slot : first_slots_)
            slot.node = &no_node;
        outside_.key = never;
        outside_.inner_key = inner_key_for(node_count_);
        outside_.position = {UINTPTR_MAX, UINTPTR_MAX};
    }

    Node &innermost() const { return *innermost_.load_as_writer(); }
    bool is_in_scope() const { return &innermost() != &outside_; }

    // Returns null if there is no such node. There is no cache of the last child, because it would
    // miss at each step of a request.
    [[gnu::always_inline]] Node *find(const Node &parent, const Site &site, Kind kind) const {
        const uint64_t key = key_of(parent, site, kind);
        Node *node = slots_[key & slot_mask_].node;
        while (node->key != key)
            [[unlikely]] {
                if ((node = node->next_in_slot) == nullptr)
                    return nullptr;
            }
        return node;
    }

    // Adds a lasting child. Returns null if there is no memory, or if the parent is borrowed.
    Node *add(Node &parent, Site &site, Kind kind, Row &row);
    // Lends a spare node, for one call, to a scope that cannot have its own. `leave` takes it back.
    // Returns null if there is no memory.
    Node *borrow(Node &parent, Site &site, Row &row);

    // Makes a child of the innermost scope the innermost one.
    void enter(Node &node) { innermost_.store_release(&node); } // pairs with list_open_scopes

    // Leaves the innermost scope, which must have no extras and must not be borrowed.
    [[gnu::always_inline]] void leave_plain(Node &node, Node &parent) {
        node.call.close();
        innermost_.store_release(&parent); // pairs with list_open_scopes
    }

    // Leaves the innermost scope, whatever it is, and records nothing.
    void leave();

    // The trace ID of the innermost open scope that has one.
    TraceId nearest_trace() const;

    // Lists the open scopes, innermost first, and returns their number. Any thread may call it.
    size_t list_open_scopes(Node *(&nodes)[max_scope_depth]) const;

    // Forgets every node. A fork child calls this before it unmaps its parent's nodes.
    void clear() { new (this) Tree(); }
    // Does the same for the thread that forked, but first copies its open scopes to new nodes.
    void keep_only_open_scopes();

private:
    struct Slot {
        Node *node;
    };

    static constexpr size_t first_slot_count = 8;

    // The base of the keys of a node's children. Its high half is the node's number, which makes
    // the keys unique. Its low half is a hash, which spreads different parents' children over the
    // table. The hash has only 30 bits, so adding a site's number and a kind cannot carry out of
    // that half.
    static constexpr uint64_t inner_key_for(uint32_t number) {
        return uint64_t{number} << 32 | place_of(number, 30);
    }

    static uint64_t key_of(const Node &parent, const Site &site, Kind kind) {
        return parent.inner_key + site.index + static_cast<uint32_t>(kind);
    }

    Node *make_node(os::Need need);
    void insert(Node &node);
    void grow();

    os::Atomic<Node *> innermost_{&outside_};
    Slot *slots_ = first_slots_;
    uint64_t slot_mask_ = first_slot_count - 1;
    uint32_t node_count_ = 1;
    Node *spare_ = nullptr;
    Slot first_slots_[first_slot_count] = {};
    Node outside_; // the root, which is the innermost node while no scope is open
};

} // namespace latmet::store
