// Spells the parts of one log line, as text or as JSON. log/wording.cpp names each pair once, and
// so the two wordings cannot drift apart.
#pragma once

#include "format/numbers.hpp"
#include "log/excerpt.hpp"
#include "settings/keys.hpp"
#include "stats/snapshot.hpp"

namespace latmet::log {

// Users' text is usually cut to these sizes, so that a line has room for all its figures.
constexpr size_t max_path_bytes = 1400;
constexpr size_t max_label_bytes = 512;
constexpr size_t max_text_bytes = 240;

// A pair is written whole or not at all, so a line is well formed however little room it has. If
// something was left out, the line is "crowded", and its writer tries again with shorter texts.
class Line {
public:
    // The sizes above are multiplied by `scale / usual_scale`.
    static constexpr size_t usual_scale = 16;

    // `out` is empty, and has no drain.
    Line(format::Output &out, settings::Wording wording, size_t scale);

    bool is_json() const { return is_json_; }
    bool is_crowded() const { return is_crowded_; }
    size_t room() const { return out_.room() - lesser(out_.room(), closing_size); }

    // The words round the pairs, which only a text line has.
    template <class... Parts>
    void prose(const Parts &...parts) {
        if (!is_json_)
            (out_ << ... << parts);
    }
    // In a text line, the path is the end of the prose.
    void path(Text path);

    void whole(Text key, uint64_t number) { fixed(key, number, 0); }
    void fixed(Text key, uint64_t number, unsigned decimals);
    // In a text line, this is the local time of day.
    void time(Text key, stats::UnixMs time_ms);

    // Each of the rest writes nothing if the value is 0, unknown, false or empty.
    void whole_if_any(Text key, uint64_t number);
    void usec(Text key, uint64_t ns);
    void flag(Text key, bool is_set);
    void word(Text key, Text word);
    void quoted(Text key, Text text, size_t most = max_text_bytes);
    void steps(Slice<const stats::Step> steps);
    // Uses at most `most` bytes. The outer frames that do not fit give way to "...".
    void stack(Text key, Slice<const Text> frames, size_t most);

    // For a value that has no method above: `put(out)` writes it.
    template <class Put>
    void pair(Text key, Put put) {
        const size_t start = begin_pair(key);
        put(out_);
        end_pair(start);
    }
    // Users' text, for a place between quotes.
    Excerpt inside_quotes(Text text, size_t most = max_text_bytes) const;

    void finish();

private:
    static constexpr size_t closing_size = 1;

    size_t scaled(size_t most) const;
    size_t begin_pair(Text key);
    void end_pair(size_t start);

    format::Output &out_;
    size_t scale_;
    bool is_json_;
    bool is_crowded_ = false;
};

} // namespace latmet::log
