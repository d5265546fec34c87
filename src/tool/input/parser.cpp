#include "tool/input/parser.hpp"

#include "format/utf8.hpp"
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

// Far above any that the library writes: 100 nested scopes with names of 255 bytes.
constexpr size_t max_path_size = size_t{64} * 1024;

void require(bool present, const char *place, const std::string &owner, Key key) {
    if (!present)
        throw Fault{place, owner + " has no " + excerpt(key)};
}

// Ends a chain of keys with "known", so that each link can be a single expression.
template <class Member, class Content>
bool set(Member &member, const Content &content) {
    member = content;
    return true;
}

std::string_view read_path(Value &value) {
    const std::string_view path = value.text();
    if (path.empty() || path.size() > max_path_size)
        value.refuse("a name of 1 to 65536 bytes");
    return path;
}

void read(Value &value, LabelledCall &call);
void read(Value &value, Timer &timer);
void read(Value &value, Counter &counter);
void read(Value &value, OpenCall &call);
void read(Value &value, SlowCall &call);
void read(Value &value, Rule &rule);

template <class Item>
bool read_list(Value &value, std::vector<Item> &items) {
    items.clear();
    value.elements([&](Value &element) { read(element, items.emplace_back()); });
    return true;
}

// It writes over the rows that are there, to reuse their memory.
template <class Row>
bool read_rows(Value &value, std::vector<Row> &rows) {
    std::vector<const char *> places;
    value.elements([&](Value &element) {
        places.push_back(element.place());
        rows.resize(std::max(rows.size(), places.size()));
        read(element, rows[places.size() - 1]);
    });
    rows.resize(places.size());
    std::unordered_set<std::string_view> paths(2 * rows.size());
    for (size_t i = 0; i < rows.size(); i++) {
        if (!paths.insert(rows[i].path).second)
            throw Fault{places[i], "the path " + excerpt(rows[i].path) + " is there twice"};
    }
    return true;
}

// Most of the reading time is spent here, and inlining saves much of it.
[[gnu::flatten]] bool read_histogram(Value &value, std::vector<stats::Bucket> &histogram) {
    // Gathered apart, so that each row allocates once.
    thread_local std::vector<stats::Bucket> gathered;
    std::vector<stats::Bucket> &buckets = gathered;
    buckets.clear();
    value.elements([&](Value &pair) {
        const char *place = pair.place();
        stats::Bucket bucket;
        size_t count = 0;
        pair.elements([&](Value &number) {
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
    return true;
}

void read(Value &value, LabelledCall &call) {
    value.members([&](Key key, Value &member) {
        return (key == "label" && set(call.label, member.text_or_null())) ||
               (key == "ns" && set(call.ns, member.whole()));
    });
}

// The members of a timer whose absence matters.
struct Essentials {
    std::optional<uint64_t> count;
    std::optional<stats::Sum> total_ns;
    std::optional<stats::Sum> self_ns;
    std::optional<uint64_t> min_ns;
    std::optional<uint64_t> max_ns;
    std::optional<double> stddev_ns;

    bool read(Key key, Value &member) {
        return (key == "count" && set(count, member.whole())) ||
               (key == "total_ns" && set(total_ns, member.sum())) ||
               (key == "self_ns" && set(self_ns, member.sum())) ||
               (key == "min_ns" && !member.is_null() && set(min_ns, member.whole())) ||
               (key == "max_ns" && !member.is_null() && set(max_ns, member.whole())) ||
               (key == "stddev_ns" && !member.is_null() && set(stddev_ns, member.real()));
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
    const char *place = value.place();
    timer.path.clear();
    timer.totals = {};
    timer.open_count = timer.oldest_open_ns = 0;
    timer.open_ns = 0;
    timer.histogram.clear();
    timer.slowest.clear();
    Essentials essentials;
    value.members([&](Key key, Value &member) {
        return (key == "path" && set(timer.path, read_path(member))) ||
               essentials.read(key, member) ||
               (key == "slow_count" && set(timer.totals.slow_count, member.whole())) ||
               (key == "slow_ns" && set(timer.totals.slow_ns, member.sum())) ||
               (key == "open_count" && set(timer.open_count, member.whole())) ||
               (key == "open_ns" && set(timer.open_ns, member.sum())) ||
               (key == "oldest_open_ns" && set(timer.oldest_open_ns, member.whole_or_null())) ||
               (key == "histogram" && read_histogram(member, timer.histogram)) ||
               (key == "slowest" && read_list(member, timer.slowest));
    });
    require(!timer.path.empty(), place, "a timer", "path");
    essentials.complete(timer, place);
    timer.busy_ns = timer.totals.total_ns;
    timer.busy_ns += timer.open_ns;
}

void read(Value &value, Counter &counter) {
    const char *place = value.place();
    counter.path.clear();
    bool has_value = false;
    value.members([&](Key key, Value &member) {
        has_value = has_value || key == "value";
        return (key == "path" && set(counter.path, read_path(member))) ||
               (key == "value" && set(counter.value, member.whole()));
    });
    require(!counter.path.empty(), place, "a counter", "path");
    require(has_value, place, "a counter", "value");
}

template <class Call>
bool read_call_member(Key key, Value &member, Call &call) {
    return (key == "path" && set(call.path, read_path(member))) ||
           (key == "label" && set(call.label, member.text_or_null())) ||
           (key == "thread" && set(call.thread, member.whole_or_null()));
}

void read(Value &value, OpenCall &call) {
    value.members([&](Key key, Value &member) {
        return read_call_member(key, member, call) ||
               (key == "age_ns" && set(call.age_ns, member.whole())) ||
               (key == "stuck" && set(call.stuck, member.truth()));
    });
    require(!call.path.empty(), value.place(), "an open call", "path");
}

void read(Value &value, SlowCall &call) {
    value.members([&](Key key, Value &member) {
        return read_call_member(key, member, call) ||
               (key == "ns" && set(call.ns, member.whole())) ||
               (key == "began" && set(call.began_ms, member.time()));
    });
    require(!call.path.empty(), value.place(), "a slow call", "path");
}

void read(Value &value, Rule &rule) {
    value.members([&](Key key, Value &member) {
        return (key == "rule" && set(rule.text, member.text())) ||
               (key == "layer" && set(rule.layer, member.text()));
    });
}

bool read_source(Value &value, Source &source) {
    value.members([&](Key key, Value &member) {
        return (key == "name" && set(source.name, member.text_or_null())) ||
               (key == "pid" && set(source.pid, member.whole_or_null())) ||
               (key == "host" && set(source.host, member.text_or_null())) ||
               (key == "run" && set(source.run, member.text_or_null()));
    });
    return true;
}

bool read_health(Value &value, stats::Health &health) {
    value.members([&](Key key, Value &member) {
        for (const stats::HealthCount &count : stats::health_counts) {
            if (key == count.key)
                return set(health.*count.member, member.whole());
        }
        return key == "memory_bytes" && set(health.memory_bytes, member.whole());
    });
    return true;
}

void read(Value &value, Snapshot &snapshot) {
    const char *place = value.place();
    std::vector<Timer> old_timers = std::exchange(snapshot, {}).timers;
    snapshot.timers = std::move(old_timers);
    bool has_timers = false;
    value.members([&](Key key, Value &member) {
        has_timers = has_timers || key == "timers";
        return (key == "time" && set(snapshot.time_ms, member.time())) ||
               (key == "uptime_ns" && set(snapshot.uptime_ns, member.whole())) ||
               (key == "period_ns" && set(snapshot.period_ns, member.whole_or_null())) ||
               (key == "sources" && set(snapshot.sources, member.whole())) ||
               (key == "clock" && set(snapshot.clock, member.text_or_null())) ||
               (key == "source" && read_source(member, snapshot.source)) ||
               (key == "timers" && read_rows(member, snapshot.timers)) ||
               (key == "counters" && read_rows(member, snapshot.counters)) ||
               (key == "open" && read_list(member, snapshot.open)) ||
               (key == "slow_calls" && read_list(member, snapshot.slow_calls)) ||
               (key == "settings" && read_list(member, snapshot.settings)) ||
               (key == "health" && read_health(member, snapshot.health));
    });
    require(has_timers, place, "the snapshot", "timers");
    // A replaced clock's uptime says nothing about the time of day.
    const uint64_t age_ns = snapshot.clock == "replaced" ? 0 : snapshot.uptime_ns;
    snapshot.run_began_ms = snapshot.time_ms - static_cast<int64_t>(age_ns / millisecond);
    snapshot.window_ns = snapshot.source.is_merged() ? 0 : snapshot.uptime_ns;
}

// Before all else and wherever its keys are, since another version may have other values.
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
    require(version.has_value(), start, "the snapshot", "version");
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
        read(value, snapshot);
        return {};
    } catch (Fault &fault) {
        const auto offset = fault.place != nullptr ? fault.place - text.data() : 0;
        return ParseFault{static_cast<size_t>(offset), std::move(fault.cause)};
    }
}

} // namespace latmet::tool
