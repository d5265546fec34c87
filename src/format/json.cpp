#include "format/json.hpp"

#include "format/escape.hpp"
#include "format/numbers.hpp"

namespace latmet::format {
namespace {

void put(Output &out, uint64_t number) {
    out << Whole{number};
}

void put(Output &out, const stats::Sum &number) {
    out << Whole{number};
}

// A fraction that is a whole number of hundredths is written as 0.07, not 0.070000000000000007.
void put(Output &out, double number) {
    const uint64_t hundredths = number < 1 ? rounded(number * 100) : 0;
    const volatile double nearest = static_cast<double>(hundredths) / 100; // drops x87's extra bits
    if (hundredths > 0 && nearest == number)
        out << Fixed{hundredths, 2};
    else
        out << Precise{number};
}

void put(Output &out, bool truth) {
    out << Text(truth ? "true" : "false");
}

void put(Output &out, Text text) {
    out << JsonString{text};
}

void put(Output &out, stats::UnixMs time) {
    out << '"' << UtcTime{time} << '"';
}

void put(Output &out, const stats::Bucket &bucket) {
    out << Pair{bucket.lowest_ns, bucket.count};
}

template <stats::HasKeys Object>
void put(Output &out, const Object &object);

template <class Item>
void put(Output &out, Slice<const Item> items) {
    out << '[';
    for (const Item &item : items) {
        if (&item != items.data)
            out << ',';
        put(out, item);
    }
    out << ']';
}

template <class Value>
bool is_empty(const Value &value) {
    if constexpr (requires { value.empty(); })
        return value.empty();
    else
        return value == Value();
}

// Writes the members of one object, with commas between them. The caller writes the braces.
class Members {
public:
    explicit Members(Output &out) : out_(out) {}

    template <class Value>
    [[gnu::noinline]] void add(const char *key, const Value &value, bool known = true) {
        if (begin(key, known))
            put(out_, value);
    }

    template <class Object>
    void add_keys_of(const Object &object) {
        stats::for_each_key([&](auto key, const auto &value) { this->add_key(object, key, value); },
                            object);
    }

private:
    // Returns whether the value is still to be written.
    [[gnu::noinline]] bool begin(Text key, bool known) {
        out_ << (is_first_ ? Text("\"") : Text(",\"")) << key
             << (known ? Text("\":") : Text("\":null"));
        is_first_ = false;
        return known;
    }

    template <class Value>
    [[gnu::noinline]] void add_unless_empty(const char *key, const Value &value) {
        if (!is_empty(value))
            add(key, value);
    }

    template <class Object, class Key, class Value>
    void add_key(const Object &object, Key key, const Value &value) {
        if constexpr (Key::is(stats::null_if_none_open)) {
            add(key.name, value, object.open_count != 0);
        } else if constexpr (Key::is(stats::absent_if_unknown)) {
            if (value != stats::unknown)
                add(key.name, value);
        } else if constexpr (Key::is(stats::null_if_empty)) {
            add(key.name, value, !is_empty(value));
        } else if constexpr (Key::is(stats::absent_if_empty)) {
            add_unless_empty(key.name, value);
        } else {
            add(key.name, value);
        }
    }

    template <class Key>
    void add_key(const stats::Timer &timer, Key, const stats::Totals &totals) {
        const bool called = totals.count != 0;
        const auto percentile = [&](unsigned thousandths) -> uint64_t {
            return called ? stats::percentile(totals, timer.histogram, thousandths) : 0;
        };
        add("count", totals.count);
        add("total_ns", totals.total_ns);
        add("self_ns", totals.self_ns);
        add("min_ns", totals.min_ns, called);
        add("max_ns", totals.max_ns, called);
        add("stddev_ns", totals.stddev_ns, called);
        add("p50_ns", percentile(500), called);
        add("p90_ns", percentile(900), called);
        add("p99_ns", percentile(990), called);
        add("p999_ns", percentile(999), called);
        add("slow_count", totals.slow_count);
        add("slow_ns", totals.slow_ns);
    }

    Output &out_;
    bool is_first_ = true;
};

template <stats::HasKeys Object>
void put(Output &out, const Object &object) {
    Members(out << '{').add_keys_of(object);
    out << '}';
}

} // namespace

void write_json(Output &out, const stats::Snapshot &snapshot) {
    Members members(out << '{');
    members.add("format", Text("latmet-snapshot"));
    members.add("version", uint64_t{stats::snapshot_version});
    members.add_keys_of(snapshot);
    out << "}\n";
}

} // namespace latmet::format
