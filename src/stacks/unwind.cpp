#include "stacks/unwind.hpp"

#include "os/time.hpp"
#include "stacks/missing_register.hpp"
#include "stacks/symbols.hpp"

namespace latmet::stacks {
namespace {

constexpr uint64_t session_life_ns = second;

constinit Dwfl *walkable_session;
constinit uint64_t session_began_ns; // 0 if there is none

void begin_session() {
    session_began_ns = os::monotonic_ns();
    Dwfl *opened = open_modules();
    walkable_session = opened != nullptr && prepare_walks(opened) ? opened : nullptr;
}

Trail follow(const Capture &capture) {
    return walkable_session != nullptr
               ? walk_with_recovery(walkable_session, capture.copy, capture.timer_sp)
               : Trail();
}

bool is_of_loaded_code(const Trail &trail) {
    const Module *checked = nullptr;
    for (const CodePoint &point : trail.kept()) {
        if (point.module != checked && !point.module->is_still_loaded())
            return false;
        checked = point.module;
    }
    return true;
}

// Every thread begins in the same few functions: _start or clone, and then some of libc's.
size_t depth_without_startup(const Trail &trail) {
    size_t depth = trail.depth - 1;
    while (depth > 0 && trail.points[depth - 1].module->code.is_libc())
        depth--;
    return depth > 0 && depth < trail.depth - 1 ? depth : trail.depth;
}

Stack name_frames(const Trail &trail) {
    Stack stack;
    stack.is_cut = trail.end != Trail::outermost || trail.depth > Trail::max_points;
    const size_t depth = stack.is_cut ? trail.kept().size : depth_without_startup(trail);
    bool is_inside_libc = true;
    for (size_t i = 0; i < depth; i++) {
        Frame frame;
        if (stack.frame_count == max_frames || !name_frame(trail.points[i], frame)) {
            stack.is_cut = true;
            break;
        }
        // From glibc 2.41 on, even `read` waits in helpers that have no symbols. They would only
        // push the function that the host called out of first place.
        is_inside_libc = is_inside_libc && trail.points[i].module->code.is_libc();
        if (is_inside_libc && frame.offset == 0) {
            stack.frame_count = 0;
            is_inside_libc = false;
        }
        if (frame.name != 0)
            stack.frames[stack.frame_count++] = frame;
    }
    return stack.empty() ? Stack() : stack;
}

} // namespace

Stack unwind(const Capture &capture) {
    if (expire_session() == never)
        begin_session();
    Trail trail = follow(capture);
    // The host may have loaded or unloaded a library since the session began.
    const bool may_lack_module = trail.end == Trail::unknown_code || trail.end == Trail::lacks_fp ||
                                 trail.end == Trail::lacks_lr;
    if (session_began_ns < capture.taken_ns && (may_lack_module || !is_of_loaded_code(trail))) {
        begin_session();
        trail = follow(capture);
    }
    return is_of_loaded_code(trail) ? name_frames(trail) : Stack();
}

uint64_t expire_session() {
    if (session_began_ns != 0 && os::monotonic_ns() < session_began_ns + session_life_ns)
        return session_began_ns + session_life_ns;
    end_session();
    return never;
}

void end_session() {
    close_modules();
    session_began_ns = 0;
}

void forget_session() {
    forget_modules();
    forget_named_frames();
    session_began_ns = 0;
}

} // namespace latmet::stacks
