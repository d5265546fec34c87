// Names the other end of one of the host's sockets.
#pragma once

#include "format/output.hpp"

namespace latmet::os {

constexpr size_t max_peer_size = 112;

// Writes ADDRESS:PORT, or the path of a Unix socket, with "@" for an abstract one. It writes
// nothing if the descriptor is no socket or its peer has no name. Check may_name_peers first.
void put_peer(format::Output &out, int descriptor);

} // namespace latmet::os
