/* Two kinds of timer, each a pair of macros around a call. They are defined at the end of the file.
 *
 * A classic timer warns when the call is slow. See DEF_TIMERS(3).
 *
 *   DEF_TIMERS;
 *   START_TIMER;
 *   save_state();
 *   END_TIMER3("save_state", 250000);
 *
 * A latency timer also keeps a rolling average. See DECL_LATENCY_TIMER(3).
 *
 *   DECL_LATENCY_TIMER;
 *   START_LATENCY_TIMER();
 *   serve_request();
 *   latency_metric_rc_t rc = END_LATENCY_TIMER(interval);
 *
 * The library works in whole nanoseconds. The inline functions here convert to and from timeval and
 * timespec. That is done in the caller, because on a 32-bit system the size of those types depends
 * on how the caller is compiled. The compiler drops any conversion whose result is never read. */
#ifndef LATMET_TIMERS_H
#define LATMET_TIMERS_H

#include "latmet.h"

#include <limits.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>

/* In strict C99, <time.h> does not define struct timespec. POSIX requires <sched.h> to. */
#include <sched.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct timespec timespec_t;

typedef struct {
    double avg;       /* the interval's mean in seconds if this call closed it, and otherwise 0 */
    timespec_t delay; /* the duration of this call */
} latency_metric_rc_t;

/* The library's state for one latency timer. */
struct latmet_metric_ {
    uint64_t private_[16] __attribute__((aligned(8)));
};

/* Zero a metric before its first use. The public members describe the last interval that closed. */
typedef struct {
    timespec_t total;
    uint64_t count;
    timespec_t last_log;
    struct latmet_metric_ private_;
} latency_metric_t;

/* The state of one classic timer, which DEF_TIMERS declares. */
struct latmet_timer_ {
    uint64_t elapsed_ns; /* the last measurement */
    uint64_t wall_ns;    /* the time of the start, since the Unix epoch */
    uint32_t measured;   /* whether the timer has ever been ended */
    uint32_t ended;      /* whether it has been ended since its latest start */
    uint64_t private_[7];
};

/* The result of a latency timer's end, for programs that were built with the headers of 0.1.0. */
struct latmet_latency_ {
    uint64_t delay_ns;
    double average_sec;
};

/* The result of a latency timer's end. average_sec holds the bits of a double, so that the
 * library's fast path needs no vector register. */
struct latmet_latency_bits_ {
    uint64_t delay_ns;
    uint64_t average_sec;
};

/* The library calls this when an interval closes, from one thread at a time. */
typedef void latmet_closed_fn_(struct latmet_metric_ *metric, uint64_t total_sec,
                               uint32_t total_nsec, uint64_t count, uint64_t now_ns);

/* START_TIMER and END_TIMER. They only measure. */
LATMET_API_ void latmet_timer_start_(struct latmet_timer_ *timer);
LATMET_API_ void latmet_timer_stop_(struct latmet_timer_ *timer);
#ifndef LATMET_DISABLE
/* With LATMET_WATCH_TIMERS, the first starts the timer and lists it as an open call in `function`.
 * Any end takes it off that list. The second does so if the block is left with no end. */
LATMET_API_ void latmet_timer_watch_(struct latmet_timer_ *timer, latmet_site *function);
LATMET_API_ void latmet_timer_unwatch_(const struct latmet_timer_ *timer);
#endif
/* Measures, and records the call in the row `name`. Stores that row's site in *cache, unless
 * `cache` is null. If `from` is a different string from `name`, it becomes the call's label. */
LATMET_API_ void latmet_timer_end_(struct latmet_timer_ *timer, latmet_site **cache,
                                   const char *name, const char *from, int64_t limit_us);
/* A faster latmet_timer_end_, for a literal `from` whose site has been cached. */
LATMET_API_ void latmet_timer_finish_(struct latmet_timer_ *timer, latmet_site *site,
                                      const char *from, uint64_t limit_ns);
/* Like latmet_timer_end_, but records a measurement that the caller has put in *timer. The caller
 * sets `measured` to 0 if its end time was before its start time. */
LATMET_API_ void latmet_timer_report_(const struct latmet_timer_ *timer, latmet_site **cache,
                                      const char *name, const char *from, int64_t limit_us);

/* The start and the end of a latency timer. `start` points to at least 8 bytes, which are zero
 * while no call is open. If `name` is null, the calls are not recorded in any row. */
LATMET_API_ void latmet_latency_start_(struct latmet_metric_ *metric, void *start,
                                       const char *name);
LATMET_API_ struct latmet_latency_bits_ latmet_latency_finish_(struct latmet_metric_ *metric,
                                                               void *start, uint64_t interval_ns,
                                                               latmet_closed_fn_ *closed);
#ifndef LATMET_DISABLE
/* Programs that were built with the headers of 0.1.0 call this in place of the one above. */
LATMET_API_ struct latmet_latency_ latmet_latency_end_(struct latmet_metric_ *metric, void *start,
                                                       uint64_t interval_ns,
                                                       latmet_closed_fn_ *closed);
#endif

/* Some of the casts below are needed on one target and useless on another. */
#if defined(__cplusplus) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuseless-cast"
#endif

static inline struct timeval latmet_timeval_(uint64_t us) {
    struct timeval time;
    time.tv_sec = LATMET_CAST_(time_t, us / 1000000);
    time.tv_usec = LATMET_CAST_(int32_t, us % 1000000);
    return time;
}

static inline timespec_t latmet_timespec_(uint64_t sec, uint64_t nsec) {
    const uint64_t most = sizeof(time_t) < 8 ? INT32_MAX : INT64_MAX;
    timespec_t time;
    sec += nsec / 1000000000;
    time.tv_sec = LATMET_CAST_(time_t, sec < most ? sec : most);
    time.tv_nsec = LATMET_CAST_(int32_t, nsec % 1000000000);
    return time;
}

/* A negative time gives 0, and one too large gives UINT64_MAX. */
static inline uint64_t latmet_ns_(int64_t sec, int64_t nsec) {
    if (sec > 9000000000)
        return UINT64_MAX;
    if (sec < 0 || nsec < -sec * 1000000000)
        return 0;
    return LATMET_CAST_(uint64_t, sec) * 1000000000 + LATMET_CAST_(uint64_t, nsec);
}

static inline uint64_t latmet_timeval_ns_(const struct timeval *time) {
    return latmet_ns_(time->tv_sec, LATMET_CAST_(int64_t, time->tv_usec) * 1000);
}

/* Converts a limit. A result of 0 means that the code gives no limit. */
static inline uint64_t latmet_limit_ns_(int64_t us) {
    if (us <= 0)
        return 0;
    return us > INT64_MAX / 500 ? UINT64_MAX : LATMET_CAST_(uint64_t, us) * 1000;
}

static inline long latmet_delta_(uint64_t ns) {
    return ns / 1000 > LONG_MAX ? LONG_MAX : LATMET_CAST_(long, ns / 1000);
}

/* Writes "usec=N" in at most `size` bytes, including the terminator. */
static inline char *latmet_usec_text_(char *text, size_t size, uint64_t ns) {
    char whole[32];
    char *begin = whole + sizeof whole;
    uint64_t us = ns / 1000;
    size_t length;
    do
        *--begin = LATMET_CAST_(char, '0' + us % 10);
    while ((us /= 10) != 0);
    begin -= 5;
    memcpy(begin, "usec=", 5);
    length = LATMET_CAST_(size_t, whole + sizeof whole - begin);
    if (size > 0) {
        length = length < size ? length : size - 1;
        memcpy(text, begin, length);
        text[length] = '\0';
    }
    return text;
}

static inline void latmet_classic_start_(struct latmet_timer_ *timer, struct timeval *start) {
    latmet_timer_start_(timer);
    *start = latmet_timeval_(timer->wall_ns / 1000);
}

#ifndef LATMET_DISABLE
static inline void latmet_classic_watch_(struct latmet_timer_ *timer, struct timeval *start,
                                         latmet_site *function) {
    latmet_timer_watch_(timer, function);
    *start = latmet_timeval_(timer->wall_ns / 1000);
}

/* The compiler calls this when a watched timer goes out of scope. */
static inline void latmet_classic_leave_(const struct latmet_timer_ *timer) {
    if (!timer->ended && timer->wall_ns != 0)
        latmet_timer_unwatch_(timer);
}
#endif

static inline void latmet_classic_read_(const struct latmet_timer_ *timer, struct timeval *end,
                                        long *delta) {
    *end = latmet_timeval_(timer->wall_ns / 1000 + timer->elapsed_ns / 1000);
    *delta = latmet_delta_(timer->elapsed_ns);
}

static inline void latmet_classic_stop_(struct latmet_timer_ *timer, struct timeval *end,
                                        long *delta) {
    latmet_timer_stop_(timer);
    latmet_classic_read_(timer, end, delta);
}

/* Ends the timer unless it has been ended, and returns the measurement. */
static inline long latmet_classic_settle_(struct latmet_timer_ *timer, struct timeval *end,
                                          long *delta) {
    if (!timer->ended)
        latmet_classic_stop_(timer, end, delta);
    return *delta;
}

static inline char *latmet_classic_text_(const struct latmet_timer_ *timer, char *text,
                                         size_t size) {
    text[0] = '\0';
    return timer->measured ? latmet_usec_text_(text, size, timer->elapsed_ns) : text;
}

/* Says where a classic call is recorded. The row's `name` is `from` if that is spelled as a string
 * literal, and otherwise the name of the function. `cache` is null if the name can change from call
 * to call, as it can for "abc" + i. */
struct latmet_from_ {
    latmet_site **cache;
    const char *name;
    const char *from;
};

static inline struct latmet_from_ latmet_from_of_(latmet_site **cache, int quoted, int is_array,
                                                  const char *from, const char *function) {
    struct latmet_from_ where;
    where.cache = quoted && !is_array ? LATMET_NULL_ : cache;
    where.name = quoted ? from : function;
    where.from = from;
    return where;
}

static inline void latmet_classic_end_(struct latmet_timer_ *timer, struct timeval *end,
                                       long *delta, struct latmet_from_ where, int64_t limit_us) {
    /* Acquire: pairs with the library's release store, so that the site is fully initialised. */
    latmet_site *site = where.cache && where.from == where.name
                            ? __atomic_load_n(where.cache, __ATOMIC_ACQUIRE)
                            : LATMET_NULL_;
    if (site)
        latmet_timer_finish_(timer, site, where.from, latmet_limit_ns_(limit_us));
    else
        latmet_timer_end_(timer, where.cache, where.name, where.from, limit_us);
    latmet_classic_read_(timer, end, delta);
}

static inline void latmet_classic_diff_(const struct timeval *start, const struct timeval *end,
                                        char *text, int64_t size, struct latmet_from_ where,
                                        int64_t limit_us, long *delta) {
    const uint64_t end_ns = latmet_timeval_ns_(end);
    struct latmet_timer_ timer;
    memset(&timer, 0, sizeof timer);
    timer.wall_ns = latmet_timeval_ns_(start);
    timer.elapsed_ns = end_ns > timer.wall_ns ? end_ns - timer.wall_ns : 0;
    timer.measured = end_ns >= timer.wall_ns;
    if (delta)
        *delta = latmet_delta_(timer.elapsed_ns);
    if (text && size > 0)
        latmet_usec_text_(text, size < 32 ? LATMET_CAST_(size_t, size) : 32, timer.elapsed_ns);
    latmet_timer_report_(&timer, where.cache, where.name, where.from, limit_us);
}

#ifndef LATMET_NO_SLURM_FUNCTIONS
static inline int slurm_delta_tv(struct timeval *tv) {
    struct timeval now;
    uint64_t now_us, then_us;
    gettimeofday(&now, LATMET_NULL_);
    if (tv->tv_sec == 0 && tv->tv_usec == 0)
        *tv = now;
    now_us = latmet_timeval_ns_(&now) / 1000;
    then_us = latmet_timeval_ns_(tv) / 1000;
    if (now_us <= then_us)
        return 0;
    return now_us - then_us > INT_MAX ? INT_MAX : LATMET_CAST_(int, now_us - then_us);
}
#endif

/* Fills in the public members of the latency_metric_t that contains `state`. */
static inline void latmet_metric_closed_(struct latmet_metric_ *state, uint64_t total_sec,
                                         uint32_t total_nsec, uint64_t count, uint64_t now_ns) {
    void *bytes = state;
    void *whole = LATMET_CAST_(char *, bytes) - offsetof(latency_metric_t, private_);
    latency_metric_t *metric = LATMET_CAST_(latency_metric_t *, whole);
    metric->total = latmet_timespec_(total_sec, total_nsec);
    metric->count = count;
    metric->last_log = latmet_timespec_(0, now_ns);
}

static inline void latency_metric_begin(latency_metric_t *metric, timespec_t *start) {
    latmet_latency_start_(&metric->private_, start, LATMET_NULL_);
}

static inline latency_metric_rc_t latency_metric_end(latency_metric_t *metric, timespec_t *start,
                                                     timespec_t interval) {
    const struct latmet_latency_bits_ result = latmet_latency_finish_(
        &metric->private_, start, latmet_ns_(interval.tv_sec, interval.tv_nsec),
        latmet_metric_closed_);
    latency_metric_rc_t rc;
    memcpy(&rc.avg, &result.average_sec, sizeof rc.avg);
    rc.delay = latmet_timespec_(0, result.delay_ns);
    return rc;
}

#if defined(__cplusplus) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif

#ifdef __cplusplus
}
#endif

#ifdef LATMET_DISABLE
#include "timers_disabled.h"
#endif

#ifdef __cplusplus
extern "C++" {
namespace latmet {
namespace detail {

static inline latmet_from_ from_of(latmet_site **cache, int quoted, Name from,
                                   const char *function) {
    return latmet_from_of_(cache, quoted, from.is_array, from.text, function);
}

/* The type of DECL_LATENCY_TIMER's static variables. A variable of a hidden type is itself hidden,
 * so plug-ins do not share it: see cache_for in latmet.h. */
template <class Base>
struct __attribute__((visibility("hidden"))) Own : Base {
    using Base::operator=;
};

template <class Number>
int64_t int64_of(Number number) {
    return static_cast<int64_t>(number);
}

} /* namespace detail */
} /* namespace latmet */
}
#define LATMET_OWN_(type) ::latmet::detail::Own<type>
#define LATMET_INT64_(number) ::latmet::detail::int64_of(number)
#define LATMET_FROM_(from)                                                                         \
    ::latmet::detail::from_of(LATMET_CACHE_, LATMET_IS_QUOTED_(from),                              \
                              ::latmet::detail::name_of(from, 0), __func__)
#else
#define LATMET_OWN_(type) type
#define LATMET_INT64_(number) ((int64_t)(number))
#define LATMET_FROM_(from)                                                                         \
    latmet_from_of_(LATMET_CACHE_, LATMET_IS_QUOTED_(from), LATMET_IS_ARRAY_(from), from, __func__)
#endif

#define LATMET_VARIABLE_ __attribute__((unused))

#if defined(LATMET_WATCH_TIMERS) && !defined(LATMET_DISABLE)
#define LATMET_TIMER_ __attribute__((unused, cleanup(latmet_classic_leave_)))
#define START_TIMER latmet_classic_watch_(&latmet_classic_, &tv1, LATMET_SITE(__func__))
#else
#define LATMET_TIMER_ LATMET_VARIABLE_
#define START_TIMER latmet_classic_start_(&latmet_classic_, &tv1)
#endif

#define DEF_TIMERS                                                                                 \
    struct timeval tv1 LATMET_VARIABLE_ = {0, 0}, tv2 LATMET_VARIABLE_ = {0, 0};                   \
    char tv_str[32] LATMET_VARIABLE_ = "";                                                         \
    long delta_t LATMET_VARIABLE_ = 0;                                                             \
    struct latmet_timer_ latmet_classic_ LATMET_TIMER_ = {0, 0, 0, 0, {0}};

#define END_TIMER latmet_classic_stop_(&latmet_classic_, &tv2, &delta_t)
#define END_TIMER2(from) END_TIMER3(from, 0)
#define END_TIMER3(from, limit)                                                                    \
    latmet_classic_end_(&latmet_classic_, &tv2, &delta_t, LATMET_FROM_(from), LATMET_INT64_(limit))

#define DELTA_TIMER delta_t
#define TIME_STR latmet_classic_text_(&latmet_classic_, tv_str, sizeof tv_str)
#define TIMER_DURATION_USEC() latmet_classic_settle_(&latmet_classic_, &tv2, &delta_t)
#define TIMER_STR() (TIMER_DURATION_USEC(), TIME_STR)

#ifndef LATMET_NO_SLURM_FUNCTIONS
#define slurm_diff_tv_str(start, end, text, size, from, limit, delta)                              \
    latmet_classic_diff_(start, end, text, LATMET_INT64_(size), LATMET_FROM_(from),                \
                         LATMET_INT64_(limit), delta)
#endif

#define DECL_LATENCY_TIMER                                                                         \
    static LATMET_OWN_(latency_metric_t) latency_metric LATMET_VARIABLE_;                          \
    static __thread LATMET_OWN_(timespec_t) latency_metric_start LATMET_VARIABLE_;

#define START_LATENCY_TIMER()                                                                      \
    latmet_latency_start_(&latency_metric.private_, &latency_metric_start, __func__)
/* This is variadic so that the interval can be a compound literal, which has commas in it. */
#define END_LATENCY_TIMER(...)                                                                     \
    latency_metric_end(&latency_metric, &latency_metric_start, __VA_ARGS__)

#endif
