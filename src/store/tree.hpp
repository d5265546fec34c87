// A thread's call tree: a node for each path that it has taken, and the way down to its innermost
// open scope.
#pragma once

#include "store/name_index.hpp"
#include "store/node.hpp"
#include "store/site.hpp"

namespace latmet::store {

constexpr uint32_t max_scope_depth = 100;

// A scope's row is under its parent's. The other kinds of timer have top-level rows, and a node
// only so as to be steps.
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

    // Null if there is none. A cache of the last child would miss at each step of a request.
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

    // Null if there is no memory, or the parent is borrowed.
    Node *add(Node &parent, Site &site, Kind kind, Row &row);
    // For one call of a scope that cannot have a node of its own. Null if there is no memory.
    Node *borrow(Node &parent, Site &site, Row &row);

    // For a child of the innermost scope, whose call has been opened.
    void enter(Node &node) { innermost_.store_release(&node); } // pairs with list_open_scopes

    // For the innermost scope, if it has no extras and is not borrowed.
    [[gnu::always_inline]] void leave_plain(Node &node, Node &parent) {
        node.call.close();
        innermost_.store_release(&parent);
    }

    // Leaves the innermost scope, whatever it is, and records nothing.
    void leave();

    // From any thread, innermost first. Gives how many.
    size_t list_open_scopes(Node *(&nodes)[max_scope_depth]) const;

    // In a fork child, whose parent's nodes are about to be unmapped.
    void clear() { new (this) Tree(); }
    // The same, but the open scopes move to new nodes.
    void keep_only_open_scopes();

private:
    struct Slot {
        Node *node;
    };

    static constexpr size_t first_slot_count = 8;

    // Siblings' keys differ by their sites' numbers, so they take different slots. The lower half
    // only spreads families over the table, and leaves room to add a site's number and a kind.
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
    Node outside_; // stands for being in no scope
};

} // namespace latmet::store
