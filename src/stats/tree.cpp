#include "stats/tree.hpp"

namespace latmet::stats {
namespace {

size_t count_levels(Slice<const Timer> timers) {
    size_t levels = 0;
    for (const Timer &timer : timers) {
        levels++;
        for (const char byte : timer.path)
            levels += byte == '/' ? 1 : 0;
    }
    return levels;
}

Node *add_child(Node &parent, Text path, Text name, Allocator allocator) {
    Node *child = allocator.make<Node>();
    if (child == nullptr)
        return nullptr;
    child->path = path;
    child->name = name;
    child->depth = parent.parent == nullptr ? 0 : parent.depth + 1;
    child->parent = &parent;
    (parent.last_child != nullptr ? parent.last_child->next_sibling : parent.first_child) = child;
    parent.last_child = child;
    return child;
}

struct IndexEntry {
    Node *node;
};

Node *find_or_add(Node &root, Text path, Slice<IndexEntry> index, Allocator allocator) {
    Node *node = &root;
    uint32_t hash = hash_of({});
    size_t begin = 0;
    do {
        const size_t end = end_of_level(path, begin);
        const Text name = path.first(end).after(begin);
        hash = hash_of(name, hash_of("/", hash));
        size_t slot = hash & (index.size - 1);
        while (index[slot].node != nullptr &&
               (index[slot].node->parent != node || index[slot].node->name != name))
            slot = (slot + 1) & (index.size - 1);
        if (index[slot].node == nullptr)
            index[slot].node = add_child(*node, path.first(end), name, allocator);
        node = index[slot].node;
        begin = end + 1;
    } while (node != nullptr && begin < path.size);
    return node;
}

} // namespace

size_t end_of_level(Text path, size_t begin) {
    for (size_t end = begin + 1; end + 1 < path.size; end++) {
        if (path[end] == '/')
            return end;
    }
    return path.size;
}

const Node *build_tree(Slice<const Timer> timers, Allocator allocator) {
    size_t slots = 1; // a power of two, and at most half used
    for (const size_t levels = count_levels(timers); slots / 2 <= levels;)
        slots *= 2;
    const Slice<IndexEntry> index{allocator.make<IndexEntry>(slots), slots};
    Node *root = allocator.make<Node>();
    if (index.data == nullptr || root == nullptr)
        return nullptr;
    for (const Timer &timer : timers) {
        Node *node = find_or_add(*root, timer.path, index, allocator);
        if (node == nullptr)
            return nullptr;
        node->timer = &timer;
        node->total_ns = timer.totals.total_ns;
    }
    for (const IndexEntry &entry : index) {
        if (entry.node == nullptr || entry.node->timer == nullptr)
            continue;
        for (Node *up = entry.node->parent; up != nullptr && up->timer == nullptr; up = up->parent)
            up->total_ns += entry.node->total_ns;
    }
    return root;
}

const Node *next_node(const Node *node) {
    if (node->first_child != nullptr)
        return node->first_child;
    while (node != nullptr && node->next_sibling == nullptr)
        node = node->parent;
    return node != nullptr ? node->next_sibling : nullptr;
}

} // namespace latmet::stats
