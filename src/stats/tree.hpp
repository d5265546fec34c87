// Arranges timers by path.
#pragma once

#include "stats/snapshot.hpp"

namespace latmet::stats {

struct Node {
    Text path;
    Text name;                    // the last level of the path
    const Timer *timer = nullptr; // null for an ancestor that was never timed
    Sum total_ns;                 // the timer's, or else that of the children
    unsigned depth = 0;           // 0 at the top level
    Node *parent = nullptr;
    Node *first_child = nullptr; // children are in first-seen order
    Node *last_child = nullptr;
    Node *next_sibling = nullptr;
};

// Gives the end of the level that starts at `begin`.
// A slash separates levels only between two names: "/api/users" is "/api", then "users".
size_t end_of_level(Text path, size_t begin);

// Gives the unnamed root, or null if there is no memory. The timers' paths must be distinct.
const Node *build_tree(Slice<const Timer> timers, Allocator allocator);

// Walks the tree depth first. From the root, it gives each node in turn, and then null.
const Node *next_node(const Node *node);

} // namespace latmet::stats
