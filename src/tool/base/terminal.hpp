#pragma once

#include <cstdint>
#include <string>

namespace latmet::tool {

enum class Style { plain, heading, faint, bad, good };

// Where text is going. The default is a file or a pipe: any width, and no colour.
struct Screen {
    size_t width = SIZE_MAX;
    bool colour = false;

    static Screen of(int descriptor);
    std::string styled(const std::string &text, Style style) const;
};

// Shows a progress line once a read has taken half a second, if standard error is a terminal.
class Progress {
public:
    Progress();
    Progress(const Progress &) = delete;
    Progress &operator=(const Progress &) = delete;
    ~Progress() { erase(); }

    // `size` is 0 if the input's size is not known.
    void update(const std::string &name, uint64_t done, uint64_t size);
    static void erase();

private:
    uint64_t due_ns_;
};

} // namespace latmet::tool
