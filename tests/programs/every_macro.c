/* Uses every macro, as C and as C++, with the library and without. It exits with 0 if they work. */
#ifndef _POSIX_C_SOURCE
#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier): for rwlocks */
#endif
#include <latmet/latmet.h>
#include <latmet/timers.h>

#include <pthread.h>

#ifdef __cplusplus
/* A host may have macros with these names. */
#define stage(...) #__VA_ARGS__
#define trace(...) #__VA_ARGS__
#include <latmet/latmet.hpp>
#undef stage
#undef trace
#include <mutex>
#define NO_INTERVAL (timespec_t{0, 0})
#else
#define NO_INTERVAL ((timespec_t){0, 0})
#endif

static void declares_timers_and_uses_none(void){DEF_TIMERS DECL_LATENCY_TIMER}

DECL_LATENCY_TIMER

    static long jumps_over_its_timer(int skip) {
#ifndef __cplusplus
    if (skip)
        goto work;
#endif
    DEF_TIMERS;
#ifndef __cplusplus
work:
#endif
    START_TIMER;
    END_TIMER2(__func__);
    return DELTA_TIMER + skip;
}

static int classic(const char *query, unsigned limit) {
    char text[20];
    long delta = -1;
    DEF_TIMERS;
    if (TIME_STR[0] != '\0' || DELTA_TIMER != 0)
        return 0;
    for (START_TIMER; DELTA_TIMER < 1000;)
        END_TIMER;
    if (query)
        END_TIMER2(query);
    else
        END_TIMER2(NULL);
    END_TIMER3("literal", limit);
    slurm_diff_tv_str(&tv1, &tv2, text, sizeof text, "diff", 0, &delta);
    return delta == TIMER_DURATION_USEC() && strcmp(text, TIMER_STR()) == 0 &&
           strcmp(tv_str, text) == 0 && slurm_delta_tv(&tv1) >= 500;
}

static int latency(void) {
    static latency_metric_t metric;
    timespec_t start;
    latency_metric_rc_t outer, inner;
    START_LATENCY_TIMER();
    latency_metric_begin(&metric, &start);
    classic(LATMET_NULL_, 0);
    inner = latency_metric_end(&metric, &start, NO_INTERVAL);
    outer = END_LATENCY_TIMER(NO_INTERVAL);
    return inner.avg >= 0.001 && outer.avg >= inner.avg && metric.count == 1 &&
           latency_metric.count == 1;
}

static int native(const char *name, int amount) {
    struct latmet_stats stats;
    latmet_span span = LATMET_BEGIN("span");
    LATMET_SCOPE("outer");
    LATMET_SCOPE_LIMIT(name, 1000000000);
    LATMET_SCOPE_AT(latmet_get_site(name), 0);
    LATMET_SCOPE(__func__);
    latmet_scope_label(name);
    latmet_span_label(&span, name);
    latmet_scope_trace(name);
    latmet_span_trace(&span, name);
    latmet_scope_label_n(name, 1);
    latmet_span_label_n(&span, name, 1);
    latmet_scope_fail();
    latmet_span_fail(&span);
    LATMET_STAGE(&span, "stage");
    latmet_span_stage(&span, latmet_get_site(name));
    latmet_record_failed(LATMET_SITE("failed"), 1);
    LATMET_RECORD("recorded", latmet_end(&span));
    LATMET_COUNT(name, amount);
    latmet_count(LATMET_SITE("count"), 1);
#ifdef __cplusplus
    latmet::Span timed(std::string(name), std::chrono::seconds(1));
    timed.label(name);
    timed.trace(name);
    latmet::scope_trace(name);
    timed.fail();
    timed.stage(name);
    LATMET_STAGE(&timed, "stage");
    LATMET_SCOPE_TRY(name);
    LATMET_SCOPE_LIMIT(std::string(name), std::chrono::seconds(1));
    LATMET_RECORD("chrono", timed.end());
#endif
    stats.size = sizeof stats;
#ifdef LATMET_DISABLE
    return latmet_get_stats("recorded", &stats) < 0;
#else
    return latmet_get_stats("recorded", &stats) == 0 && stats.count == 1;
#endif
}

static int locks(const char *name) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
#ifdef __cplusplus
    static struct : std::recursive_mutex {
        bool try_lock_shared() { return try_lock(); }
        void lock_shared() { lock(); }
        void unlock_shared() { unlock(); }
    } standard;
    LATMET_LOCK_GUARD(std::string(name), standard);
    LATMET_SHARED_GUARD(__func__, standard);
#endif
    static volatile int spin_lock;
    latmet_scope_waits_for(&spin_lock);
    LATMET_LOCK(name, &mutex);
    latmet_hold_begin(&mutex);
    latmet_hold_end(&mutex);
    return pthread_mutex_unlock(&mutex) == 0 && LATMET_RDLOCK("read", &rwlock) == 0 &&
           pthread_rwlock_unlock(&rwlock) == 0 && LATMET_WRLOCK("write", &rwlock) == 0 &&
           pthread_rwlock_tryrdlock(&rwlock) != 0;
}

int main(int argc, char **argv) {
    declares_timers_and_uses_none();
    return !(latmet_configure("log=none") == 0 && jumps_over_its_timer(argc) >= argc &&
             classic(argv[0], 5000000) && latency() && native(argv[0], argc) && locks(argv[0]) &&
             strcmp(latmet_version(), LATMET_VERSION_STRING) == 0);
}
