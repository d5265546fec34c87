#include "store/tree.hpp"

namespace latmet::store {
namespace {

void attach(Node &node, Node &parent, Site &site, Row &row) {
    node.site = &site;
    node.depth = parent.depth + 1;
    // These pair with the loads in list_open_scopes and read_slot. A reader that sees the new
    // values also sees that the node's previous call was closed.
    node.parent.store_release(&parent);
    node.call.row.store_release(&row);
}

} // namespace

Node *Tree::make_node(os::Need need) {
    Node *node = os::run_memory.make<Node>(need);
    if (node != nullptr)
        node->inner_key = inner_key_for(++node_count_);
    return node;
}

void Tree::insert(Node &node) {
    Slot &slot = slots_[node.key & slot_mask_];
    node.next_in_slot = slot.node != &no_node ? slot.node : nullptr;
    slot.node = &node;
}

// An arena cannot free the old table. If there is no memory for a new one, the old one still works,
// with longer chains.
void Tree::grow() {
    const auto count = static_cast<size_t>(slot_mask_ + 1);
    auto *slots =
        static_cast<Slot *>(os::run_memory.allocate(4 * count * sizeof(Slot), os::Need::speed));
    if (slots == nullptr)
        return;
    for (size_t i = 0; i < 4 * count; i++)
        slots[i].node = &no_node;
    const Slice<Slot> old{slots_, count};
    slots_ = slots;
    slot_mask_ = 4 * count - 1;
    for (const Slot &slot : old) {
        for (Node *next = slot.node != &no_node ? slot.node : nullptr; next != nullptr;) {
            Node &node = *next;
            next = node.next_in_slot;
            insert(node);
        }
    }
}

Node *Tree::add(Node &parent, Site &site, Kind kind, Row &row) {
    Node *node = parent.is_borrowed() ? nullptr : make_node(os::Need::speed);
    if (node == nullptr)
        return nullptr;
    attach(*node, parent, site, row);
    node->key = key_of(parent, site, kind);
    node->is_scope = kind == Kind::scope;
    node->next_sibling = parent.first_child;
    parent.first_child = node;
    if (node_count_ > slot_mask_)
        grow();
    insert(*node);
    return node;
}

Node *Tree::borrow(Node &parent, Site &site, Row &row) {
    Node *node = spare_ != nullptr ? spare_ : make_node(os::Need::structure);
    if (node != nullptr) {
        spare_ = node->next_sibling;
        attach(*node, parent, site, row);
    }
    return node;
}

void Tree::leave() {
    Node &node = innermost();
    leave_plain(node, *node.parent.load_relaxed());
    node.call.label.clear();
    node.failed = false;
    node.unlisted = 0;
    node.id = 0;
    node.awaited.store_relaxed(0);
    node.other_steps = {};
    if (node.is_borrowed()) {
        node.next_sibling = spare_;
        spare_ = &node;
    }
}

TraceId Tree::nearest_trace() const {
    TraceId id;
    for (const Node *scope = &innermost(); scope != &outside_ && id.empty();
         scope = scope->parent.load_as_writer())
        id = scope->call.trace.read(scope->call.generation.load_as_writer());
    return id;
}

size_t Tree::list_open_scopes(Node *(&nodes)[max_scope_depth]) const {
    size_t count = 0;
    // The acquire loads pair with `enter` and `attach`. The owner may give a borrowed node another
    // parent meanwhile, so the walk could go in a circle without the bound on `count`.
    for (Node *node = innermost_.load_acquire(); node != &outside_ && count < max_scope_depth;
         node = node->parent.load_acquire())
        nodes[count++] = node;
    return count;
}

void Tree::keep_only_open_scopes() {
    Node *nodes[max_scope_depth];
    size_t depth = list_open_scopes(nodes);
    clear();
    while (depth > 0) {
        const Node &old = *nodes[--depth];
        Row &row = *old.call.row.load_relaxed();
        Node *node = old.is_borrowed() ? nullptr : add(innermost(), *old.site, Kind::scope, row);
        if (node == nullptr && (node = borrow(innermost(), *old.site, row)) == nullptr)
            return;
        node->inside = old.inside;
        node->position = old.position;
        node->with_extras().failed = old.failed;
        node->unlisted = old.unlisted;
        node->awaited.store_relaxed(old.awaited.load_relaxed());
        node->call.label.write(old.call.label.read(), os::run_memory);
        const uint64_t generation = old.call.generation.load_relaxed();
        node->call.trace.write(generation, old.call.trace.read(generation), os::run_memory);
        node->call.below_limit_ns.store_release(old.call.below_limit_ns.load_relaxed());
        node->call.open(generation, old.call.start_ns.load_relaxed());
        enter(*node);
    }
}

} // namespace latmet::store
