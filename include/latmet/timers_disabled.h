/* With -DLATMET_DISABLE, these functions take the place of the library's. They still measure, but
 * record and log nothing. Include <latmet/timers.h>, and not this file. See LATMET_DISABLE(3). */
#include "timers.h"

#if defined(LATMET_DISABLE) && !defined(LATMET_TIMERS_DISABLED_H)
#define LATMET_TIMERS_DISABLED_H

/* In strict ISO C the headers do not declare clock_gettime, but libc still has it. */
#ifndef CLOCK_MONOTONIC
#define LATMET_MONOTONIC_ 1
extern int clock_gettime(int clock, struct timespec *time);
#else
#define LATMET_MONOTONIC_ CLOCK_MONOTONIC
#endif

/* The result is never 0, because a start time of 0 means that the timer was not started. */
static inline uint64_t latmet_plain_now_(void) {
    struct timespec now = {0, 0};
    clock_gettime(LATMET_MONOTONIC_, &now);
    return latmet_ns_(now.tv_sec, now.tv_nsec) + 1;
}

static inline uint64_t latmet_plain_between_(uint64_t start, uint64_t end) {
    return start != 0 && end > start ? end - start : 0;
}

static inline void latmet_timer_start_(struct latmet_timer_ *timer) {
    struct timeval wall;
    gettimeofday(&wall, LATMET_NULL_);
    timer->wall_ns = latmet_timeval_ns_(&wall);
    timer->ended = 0;
    timer->private_[0] = latmet_plain_now_();
}

static inline void latmet_timer_stop_(struct latmet_timer_ *timer) {
    timer->elapsed_ns = latmet_plain_between_(timer->private_[0], latmet_plain_now_());
    timer->measured = timer->ended = 1;
}

static inline void latmet_timer_end_(struct latmet_timer_ *timer,
                                     latmet_site **cache LATMET_IGNORED_,
                                     const char *name LATMET_IGNORED_,
                                     const char *from LATMET_IGNORED_,
                                     int64_t limit_us LATMET_IGNORED_) {
    latmet_timer_stop_(timer);
}

static inline void latmet_timer_finish_(struct latmet_timer_ *timer,
                                        latmet_site *site LATMET_IGNORED_,
                                        const char *from LATMET_IGNORED_,
                                        uint64_t limit_ns LATMET_IGNORED_) {
    latmet_timer_stop_(timer);
}

static inline void latmet_timer_report_(const struct latmet_timer_ *timer LATMET_IGNORED_,
                                        latmet_site **cache LATMET_IGNORED_,
                                        const char *name LATMET_IGNORED_,
                                        const char *from LATMET_IGNORED_,
                                        int64_t limit_us LATMET_IGNORED_) {}

/* Indexes into a metric's private words. They come after the words that the library uses, so files
 * that are built with and without LATMET_DISABLE can share a metric without corrupting it. */
enum { LATMET_PLAIN_LOCK_ = 12, LATMET_PLAIN_BEGAN_, LATMET_PLAIN_COUNT_, LATMET_PLAIN_TOTAL_ };

static inline void latmet_plain_lock_(uint64_t *words) {
    /* Acquire: pairs with the release in latmet_plain_unlock_. */
    while (__atomic_exchange_n(&words[LATMET_PLAIN_LOCK_], 1, __ATOMIC_ACQUIRE))
        sched_yield();
}

static inline void latmet_plain_unlock_(uint64_t *words) {
    __atomic_store_n(&words[LATMET_PLAIN_LOCK_], 0, __ATOMIC_RELEASE);
}

static inline void latmet_latency_start_(struct latmet_metric_ *metric, void *start,
                                         const char *name LATMET_IGNORED_) {
    const uint64_t now = latmet_plain_now_();
    memcpy(start, &now, sizeof now);
    latmet_plain_lock_(metric->private_);
    if (metric->private_[LATMET_PLAIN_BEGAN_] == 0)
        metric->private_[LATMET_PLAIN_BEGAN_] = now;
    latmet_plain_unlock_(metric->private_);
}

static inline struct latmet_latency_bits_ latmet_latency_finish_(struct latmet_metric_ *metric,
                                                                 void *start, uint64_t interval_ns,
                                                                 latmet_closed_fn_ *closed) {
    const uint64_t now = latmet_plain_now_();
    struct latmet_latency_bits_ result = {0, 0};
    uint64_t *words = metric->private_;
    uint64_t started, count, total;
    memcpy(&started, start, sizeof started);
    memset(start, 0, sizeof started);
    if (started == 0)
        return result;
    result.delay_ns = latmet_plain_between_(started, now);
    latmet_plain_lock_(words);
    count = ++words[LATMET_PLAIN_COUNT_];
    total = words[LATMET_PLAIN_TOTAL_] += result.delay_ns;
    if (latmet_plain_between_(words[LATMET_PLAIN_BEGAN_], now) >= interval_ns) {
        const double average = LATMET_CAST_(double, total) / LATMET_CAST_(double, count) / 1e9;
        memcpy(&result.average_sec, &average, sizeof average);
        closed(metric, total / 1000000000, LATMET_CAST_(uint32_t, total % 1000000000), count, now);
        words[LATMET_PLAIN_BEGAN_] = now;
        words[LATMET_PLAIN_COUNT_] = words[LATMET_PLAIN_TOTAL_] = 0;
    }
    latmet_plain_unlock_(words);
    return result;
}

#endif
