// The entry points that read statistics: a whole snapshot, or one row.
#include "api/error.hpp"
#include "format/escape.hpp"
#include "latmet/latmet.h"
#include "log/sink.hpp"
#include "os/files.hpp"
#include "report/export.hpp"
#include "report/snapshot.hpp"
#include "runtime/start.hpp"
#include "store/rows.hpp"

using namespace latmet;

namespace {

// The size of latmet_stats in 0.1.0. No caller's struct is smaller.
constexpr uint64_t least_stats_size = offsetof(latmet_stats, p999_ns) + sizeof(double);

struct Callback {
    format::Output::Drain fn;
    void *arg;
};

// A callback that fails should return a negative errno. A positive result becomes -EIO.
int call_back(const char *data, size_t size, void *arg) {
    const Callback &callback = *static_cast<const Callback *>(arg);
    const int result = callback.fn(data, size, callback.arg);
    return result > 0 ? -EIO : result;
}

int write_out(format::Output::Drain drain, void *arg, latmet_format format) {
    // C may pass any int, but C++ may assume that an enum is in range and drop the check. So the
    // value is copied as bytes.
    int number = 0;
    memcpy(&number, &format, sizeof number);
    if (number < LATMET_TEXT || number > LATMET_PROMETHEUS)
        return api::fail(-EINVAL,
                         "the format is not LATMET_TEXT, LATMET_JSON or LATMET_PROMETHEUS");
    const os::Undisturbed undisturbed;
    runtime::start();
    log::flush();
    const int result = report::take_and_write_snapshot(format, drain, arg);
    return result == 0 ? 0
                       : api::fail(result, "cannot write the snapshot", os::describe_error(result));
}

// Finds a row by its exact path, or by a name as it was before being cut and made valid UTF-8.
store::Row *row_at(const char *path) {
    char name[store::max_name_size];
    store::Row *row = store::find_row(path);
    return row != nullptr ? row
                          : store::find_row(format::clean_terminated(path, {name, sizeof name}));
}

latmet_stats stats_of(const stats::Timer &timer) {
    const stats::Totals &totals = timer.totals;
    const double no_data = __builtin_nan("");
    const bool any = totals.count != 0;
    const auto percentile = [&](unsigned thousandths) {
        return any ? static_cast<double>(stats::percentile(totals, timer.histogram, thousandths))
                   : no_data;
    };
    return {.size = sizeof(latmet_stats),
            .count = totals.count,
            .total_ns = totals.total_ns.saturated(),
            .self_ns = totals.self_ns.saturated(),
            .slow_count = totals.slow_count,
            .slow_ns = totals.slow_ns.saturated(),
            .open_count = timer.open_count,
            .oldest_open_ns =
                timer.open_count != 0 ? static_cast<double>(timer.oldest_open_ns) : no_data,
            .mean_ns = any ? totals.mean_ns() : no_data,
            .stddev_ns = any ? totals.stddev_ns : no_data,
            .min_ns = any ? static_cast<double>(totals.min_ns) : no_data,
            .max_ns = any ? static_cast<double>(totals.max_ns) : no_data,
            .p50_ns = percentile(500),
            .p90_ns = percentile(900),
            .p99_ns = percentile(990),
            .p999_ns = percentile(999)};
}

} // namespace

int latmet_write(int fd, latmet_format format) {
    return write_out(os::write_all, &fd, format);
}

int latmet_write_callback(int (*fn)(const char *data, size_t size, void *arg), void *arg,
                          latmet_format format) {
    if (fn == nullptr)
        return api::fail(-EINVAL, "the callback is null");
    Callback callback{fn, arg};
    return write_out(call_back, &callback, format);
}

int latmet_get_stats(const char *path, latmet_stats *stats) {
    if (path == nullptr || stats == nullptr)
        return api::fail(-EINVAL, "the path or the struct is null");
    if (stats->size < least_stats_size)
        return api::fail(-EINVAL, "the struct's size member is not set to its size");
    runtime::install_handlers();
    store::Row *row = row_at(path);
    if (row == nullptr) {
        format::ShortString<400> quoted;
        quoted << format::Quoted{format::cut(path, 64)};
        return api::fail(-ENOENT, "no timer has this path", quoted.text());
    }
    os::Scratch memory;
    latmet::stats::Timer timer;
    if (!report::read_timer(*row, timer, memory.allocator()))
        return api::fail(-ENOMEM, "cannot read the statistics", os::describe_error(ENOMEM));
    // On return, `size` is the number of bytes that were filled in.
    latmet_stats result = stats_of(timer);
    result.size = lesser(result.size, stats->size);
    memcpy(stats, &result, static_cast<size_t>(result.size));
    return 0;
}
