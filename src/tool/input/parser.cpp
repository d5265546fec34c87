#include "tool/input/parser.hpp"

#include "format/utf8.hpp"
#include "tool/input/first_release.hpp"
#include "tool/input/json_value.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

namespace latmet::tool {
namespace {

using json::Fault;
using json::Value;
using Key = std::string_view;

static_assert(parser_padding >= simdjson::SIMDJSON_PADDING);

void require(bool present, const char *place, const char *owner, Key key) {
    if (!present)
        throw Fault{place, owner + (" has no " + excerpt(key))};
}

// Ends a chain of keys with "known", so that each link can be a single expression.
template <class Member, class Content>
bool set(Member &member, const Content &content) {
    member = content;
    return true;
}

void read(Value &value, uint64_t &number) {
    number = value.whole();
}

void read(Value &value, stats::Sum &number) {
    number = value.sum();
}

void read(Value &value, double &number) {
    number = value.real();
}

void read(Value &value, bool &truth) {
    truth = value.truth();
}

void read(Value &value, std::string &text) {
    text = value.text();
    if (text.size() > max_text_size)
        value.refuse("at most " + counted(max_text_size, "byte") + " long");
}

void read(Value &value, stats::UnixMs &time) {
    time = value.time();
}

// Most of the reading time is spent here, and inlining saves much of it.
[[gnu::flatten]] void read(Value &value, std::vector<stats::Bucket> &histogram) {
    // The buckets are gathered in a reused vector, so that each row allocates only once.
    thread_local std::vector<stats::Bucket> gathered;
    std::vector<stats::Bucket> &buckets = gathered;
    buckets.clear();
    value.elements(max_items, [&](Value &pair) {
        const char *place = pair.place();
        stats::Bucket bucket;
        size_t count = 0;
        pair.elements(max_items, [&](Value &number) {
            (count++ == 0 ? bucket.lowest_ns : bucket.count) = number.whole();
        });
        if (count != 2)
            throw Fault{place, "\"histogram\" must hold [lowest_ns, count] pairs"};
        if (!buckets.empty() && bucket.lowest_ns <= buckets.back().lowest_ns)
            throw Fault{place, "\"histogram\" must be in ascending order"};
        if (bucket.count != 0)
            buckets.push_back(bucket);
    });
    histogram = buckets;
}

void read(Value &value, Timer &timer);
template <stats::HasKeys Object>
void read(Value &value, Object &object);

template <class Item>
void read(Value &value, std::vector<Item> &items) {
    items.clear();
    value.elements(std::is_same_v<Item, SlowCall> ? max_slow_calls : max_items,
                   [&](Value &element) { read(element, items.emplace_back()); });
}

// The paths of one list's rows, and of their ancestors.
class Paths {
public:
    explicit Paths(size_t rows) : paths_(2 * rows) {}

    // Gives false if the path was there already.
    bool add(std::string_view path, const char *place) {
        if (!paths_.insert(path).second)
            return false;
        size_ += path.size();
        if (paths_.size() > max_rows)
            throw Fault{place, "there are more than " + counted(max_rows, "row") +
                                   ", if each ancestor of a path counts as one"};
        if (size_ > max_size_of_all_paths)
            throw Fault{place, "the paths and their ancestors come to more than " +
                                   std::to_string(max_size_of_all_paths >> 20) + " MiB"};
        return true;
    }

    void add_ancestors_of(std::string_view path, const char *place) {
        size_t slash = path.rfind('/');
        while (slash != std::string_view::npos && add(path = path.substr(0, slash), place))
            slash = path.rfind('/');
    }

private:
    std::unordered_set<std::string_view> paths_;
    size_t size_ = 0;
};

// It writes over the rows that are there, to reuse their memory.
template <class Row>
void read_rows(Value &value, std::vector<Row> &rows) {
    static const Row blank;
    std::vector<const char *> places;
    value.elements(max_rows, [&](Value &element) {
        places.push_back(element.place());
        rows.resize(std::max(rows.size(), places.size()));
        read(element, rows[places.size() - 1] = blank);
    });
    rows.resize(places.size());
    Paths paths(rows.size());
    for (size_t i = 0; i < rows.size(); i++) {
        if (!paths.add(rows[i].path, places[i]))
            throw Fault{places[i], "the path " + excerpt(rows[i].path) + " is there twice"};
    }
    for (size_t i = 0; i < rows.size(); i++)
        paths.add_ancestors_of(rows[i].path, places[i]);
}

// Gives false for a member that is not read by its own name.
template <class Declared, class Member>
bool read_key(Declared, Value &value, Member &member) {
    if constexpr (std::is_same_v<Member, stats::Totals>)
        return false;
    else if constexpr (Declared::is(stats::by_path))
        read_rows(value, member);
    else if (Declared::is(stats::required) || !value.is_null())
        read(value, member);
    if constexpr (Declared::is(stats::is_path)) {
        if (member.empty())
            value.refuse("a name of 1 to 65536 bytes");
    }
    return true;
}

// `read_other` is offered each member first, and returns true if it has read that member.
template <class Object, class ReadOther>
void read_keys(Value &value, Object &object, ReadOther read_other) {
    uint64_t seen = 0; // a bit for each required key
    value.members([&](Key name, Value &content) {
        bool known = read_other(name, content);
        uint64_t bit = 1;
        stats::for_each_key(
            [&](auto key, auto &member) {
                bit <<= key.is(stats::required) ? 1 : 0;
                if (known || name != key.name)
                    return;
                known = read_key(key, content, member);
                seen |= key.is(stats::required) ? bit : 0;
            },
            object);
        return known;
    });
    stats::for_each_key(
        [&](auto key, auto &) {
            if (key.is(stats::required))
                require(((seen >>= 1) & 1) != 0, value.place(), Object::noun, key.name);
        },
        object);
}

template <stats::HasKeys Object>
void read(Value &value, Object &object) {
    read_keys(value, object, [](Key, Value &) { return false; });
}

// A timer's totals, which stand among its keys.
struct TotalsRead {
    std::optional<uint64_t> count;
    std::optional<stats::Sum> total_ns;
    std::optional<stats::Sum> self_ns;
    std::optional<uint64_t> min_ns;
    std::optional<uint64_t> max_ns;
    std::optional<double> stddev_ns;
    uint64_t slow_count = 0;
    stats::Sum slow_ns;

    bool read(Key key, Value &member) {
        return (key == "count" && set(count, member.whole())) ||
               (key == "total_ns" && set(total_ns, member.sum())) ||
               (key == "self_ns" && set(self_ns, member.sum())) ||
               (key == "min_ns" && !member.is_null() && set(min_ns, member.whole())) ||
               (key == "max_ns" && !member.is_null() && set(max_ns, member.whole())) ||
               (key == "stddev_ns" && !member.is_null() && set(stddev_ns, member.real())) ||
               (key == "slow_count" && set(slow_count, member.whole())) ||
               (key == "slow_ns" && set(slow_ns, member.sum()));
    }

    void complete(Timer &timer, const char *place) const {
        const auto fail = [&](const std::string &cause) {
            throw Fault{place, "the timer " + excerpt(timer.path) + " has " + cause};
        };
        const auto needed = [&](const auto &member, Key key) {
            if (!member)
                fail("no " + excerpt(key));
            return *member;
        };
        stats::Totals &totals = timer.totals;
        totals.count = needed(count, "count");
        totals.total_ns = needed(total_ns, "total_ns");
        totals.self_ns = self_ns.value_or(totals.total_ns);
        totals.slow_count = slow_count;
        totals.slow_ns = slow_ns;
        if (totals.count == 0 && totals.total_ns != 0)
            fail("a \"total_ns\" but no calls");
        if (totals.count == 0)
            return;
        totals.min_ns = needed(min_ns, "min_ns");
        totals.max_ns = needed(max_ns, "max_ns");
        totals.stddev_ns = needed(stddev_ns, "stddev_ns");
        if (totals.min_ns > totals.max_ns)
            fail("a \"min_ns\" above its \"max_ns\"");
    }
};

void read(Value &value, Timer &timer) {
    TotalsRead totals;
    read_keys(value, timer, [&](Key key, Value &member) { return totals.read(key, member); });
    totals.complete(timer, value.place());
    first_release::flag_short_histogram(timer);
    timer.busy_ns = timer.totals.total_ns;
    timer.busy_ns += timer.open_ns;
}

void check_sizes(const Snapshot &snapshot, const char *place) {
    if (snapshot.source.name.size() > max_source_name_size)
        throw Fault{place,
                    "the source's name is longer than " + counted(max_source_name_size, "byte")};
    size_t threads = 0;
    for (const std::vector<uint64_t> &cycle : snapshot.deadlocks)
        threads += cycle.size();
    if (threads > max_deadlocked_threads)
        throw Fault{place,
                    "\"deadlocks\" has more than " + counted(max_deadlocked_threads, "thread")};
}

void read_snapshot(Value &value, Snapshot &snapshot) {
    std::vector<Timer> old_timers = std::exchange(snapshot, {}).timers;
    snapshot.timers = std::move(old_timers);
    read(value, snapshot);
    check_sizes(snapshot, value.place());
    // A replaced clock's uptime says nothing about the time of day.
    const uint64_t age_ns = snapshot.clock == "replaced" ? 0 : snapshot.uptime_ns;
    snapshot.run_began_ms = snapshot.time_ms - static_cast<int64_t>(age_ns / millisecond);
    snapshot.window_ns = snapshot.source.is_merged() ? 0 : snapshot.uptime_ns;
}

// The format and version are checked first, wherever their keys stand, since another version may
// give other keys other kinds of value.
void check_format(simdjson::ondemand::document &document, const char *start) {
    const auto find = [&](Key key) -> std::optional<Value> {
        simdjson::ondemand::value value;
        document.rewind();
        const simdjson::error_code error = document.find_field(key).get(value);
        if (error == simdjson::NO_SUCH_FIELD)
            return {};
        Value::check(error, start);
        return Value(value, key, 2);
    };
    std::optional<Value> name = find("format");
    if (!name || name->place()[0] != '"' || name->text() != "latmet-snapshot")
        throw Fault{start, "this JSON is not a latmet snapshot: it has no \"format\": "
                           "\"latmet-snapshot\""};
    std::optional<Value> version = find("version");
    if (!version)
        throw Fault{start, "the snapshot has no " + excerpt("version")};
    const uint64_t number = version->whole();
    if (number == 0)
        version->refuse("1 or more");
    if (number > stats::snapshot_version)
        throw Fault{version->place(), "the snapshot has format version " + std::to_string(number) +
                                          ", and this latmet reads up to " +
                                          std::to_string(stats::snapshot_version) +
                                          "; use a newer latmet"};
    document.rewind();
}

const char *first_invalid_byte(std::string_view text) {
    for (Text rest = text_of(text); !rest.empty();) {
        const char *place = rest.data;
        const Text character = format::take_character(rest).bytes;
        if (character != Text(place, static_cast<size_t>(rest.data - place)))
            return place;
    }
    return nullptr;
}

} // namespace

std::optional<ParseFault> parse_snapshot(std::string_view text, Snapshot &snapshot) {
    thread_local simdjson::ondemand::parser parser;
    try {
        // Doubling keeps a recording whose snapshots grow from allocating for each.
        if (parser.capacity() < text.size() &&
            parser.allocate(2 * text.size()) != simdjson::SUCCESS)
            throw std::bad_alloc();
        simdjson::ondemand::document document;
        const simdjson::error_code error =
            parser.iterate(text.data(), text.size(), text.size() + parser_padding).get(document);
        if (error == simdjson::UTF8_ERROR)
            throw Fault{first_invalid_byte(text), "the text is not valid UTF-8"};
        Value::check(error, text.data());
        check_format(document, text.data());
        simdjson::ondemand::value root;
        Value::check(document.get_value().get(root), text.data());
        Value value(root, "snapshot", 1);
        read_snapshot(value, snapshot);
        return {};
    } catch (Fault &fault) {
        const auto offset = fault.place != nullptr ? fault.place - text.data() : 0;
        return ParseFault{static_cast<size_t>(offset), std::move(fault.cause)};
    }
}

} // namespace latmet::tool
