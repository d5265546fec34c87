/* latmet measures the latency of calls in a daemon. latmet(7) is the overview.
 *
 * The macros that most code needs are defined at the end of this file:
 *
 *   LATMET_SCOPE(name)        times the rest of the block
 *   LATMET_BEGIN(name)        starts a span, which latmet_end ends on any thread
 *   LATMET_STAGE(span, name)  begins the next stage of a span, such as its wait in a queue
 *   LATMET_LOCK(name, mutex)  locks a mutex, and times the wait for it
 *   LATMET_RECORD(name, ns)   records a duration that you measured yourself
 *   LATMET_COUNT(name, n)     adds to a counter
 *
 * START_TIMER and the latency timers are in <latmet/timers.h>.
 *
 * There is no set-up call. Durations are in nanoseconds. A function that can fail returns 0 or a
 * negative errno. Names that end in an underscore are there for the macros: do not use them. */
#ifndef LATMET_LATMET_H
#define LATMET_LATMET_H

#include <stddef.h>
#include <stdint.h>

#define LATMET_VERSION_MAJOR 0
#define LATMET_VERSION_MINOR 3
#define LATMET_VERSION_PATCH 0
#define LATMET_VERSION_STRING "0.3.0"
#define LATMET_VERSION_NUMBER                                                                      \
    (LATMET_VERSION_MAJOR * 10000 + LATMET_VERSION_MINOR * 100 + LATMET_VERSION_PATCH)

#ifdef __cplusplus
#define LATMET_NULL_ nullptr
#define LATMET_CAST_(type, value) static_cast<type>(value)
#else
#define LATMET_NULL_ NULL
#define LATMET_CAST_(type, value) ((type)(value))
#endif

/* Declares a function of the library. GCC's noplt saves a jump at each call into the shared
 * library. With LATMET_DISABLE, disabled.h defines each function as an empty inline one. */
#if defined(LATMET_DISABLE)
#define LATMET_API_ static inline
#elif defined(LATMET_BUILDING_STATIC_)
#define LATMET_API_ __attribute__((visibility("hidden")))
#elif defined(__clang__)
#define LATMET_API_ __attribute__((visibility("default")))
#else
#define LATMET_API_ __attribute__((visibility("default"), noplt))
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* The library's handle for a name. It stays valid for the life of the process. */
typedef struct latmet_site latmet_site;

/* A timed call that may end on any thread. A zeroed span behaves as one that has ended. */
typedef struct latmet_span {
    uint64_t private_[6];
} latmet_span;

/* The variable that LATMET_SCOPE declares. If its first word is 0, there is no scope to end. */
typedef struct latmet_scope_ {
    uint64_t private_[6];
} latmet_scope_;

enum latmet_format { LATMET_TEXT, LATMET_JSON, LATMET_PROMETHEUS };

/* The result of latmet_get_stats(3). Set `size` to the size of the struct before the call, because
 * a later release may add members at the end. A double that has no data is NaN. */
struct latmet_stats {
    uint64_t size;
    uint64_t count;
    uint64_t total_ns; /* a sum that does not fit is UINT64_MAX */
    uint64_t self_ns;
    uint64_t slow_count;
    uint64_t slow_ns;
    uint64_t open_count;
    double oldest_open_ns;
    double mean_ns;
    double stddev_ns;
    double min_ns;
    double max_ns;
    double p50_ns;
    double p90_ns;
    double p99_ns;
    double p999_ns;
};

/* Looks up a name that is known only at run time. See LATMET_SITE(3). */
LATMET_API_ latmet_site *latmet_get_site(const char *name);

/* These act on the calling thread's innermost scope. See LATMET_SCOPE(3). */
LATMET_API_ void latmet_scope_label(const char *label);
LATMET_API_ void latmet_scope_label_n(const char *text, size_t size);
LATMET_API_ void latmet_scope_trace(const char *id);
LATMET_API_ void latmet_scope_fail(void);

/* These declare who holds a resource and who waits for it, so that latmet can name the culprit. A
 * resource is any address, and is never read. See latmet_hold_begin(3). */
LATMET_API_ void latmet_hold_begin(const volatile void *resource);
LATMET_API_ void latmet_hold_end(const volatile void *resource);
LATMET_API_ void latmet_scope_waits_for(const volatile void *resource);

/* Spans. The two ends return the span's duration. See LATMET_BEGIN(3). */
LATMET_API_ latmet_span latmet_begin(latmet_site *site);
LATMET_API_ void latmet_span_label(latmet_span *span, const char *label);
LATMET_API_ void latmet_span_label_n(latmet_span *span, const char *text, size_t size);
LATMET_API_ void latmet_span_trace(latmet_span *span, const char *id);
LATMET_API_ void latmet_span_fail(latmet_span *span);
LATMET_API_ void latmet_span_stage(latmet_span *span, latmet_site *site);
LATMET_API_ uint64_t latmet_end(latmet_span *span);
LATMET_API_ uint64_t latmet_end_limit(latmet_span *span, uint64_t limit_ns);
LATMET_API_ void latmet_cancel(latmet_span *span);

/* Durations that were measured elsewhere, and counters. See LATMET_RECORD(3). */
LATMET_API_ void latmet_record(latmet_site *site, uint64_t ns);
LATMET_API_ void latmet_record_failed(latmet_site *site, uint64_t ns);
LATMET_API_ void latmet_count(latmet_site *site, uint64_t n);

/* Control of the library. Each function has a manual page. */
LATMET_API_ int latmet_configure(const char *settings);
LATMET_API_ const char *latmet_error(void);
LATMET_API_ int latmet_set_logger(void (*fn)(int priority, const char *line, void *arg), void *arg);
LATMET_API_ void latmet_set_clock(uint64_t (*now_ns)(void *arg), void *arg);
LATMET_API_ void latmet_tick(void);
LATMET_API_ int latmet_flush(void);

/* Reading the statistics. See latmet_write(3) and latmet_get_stats(3). */
LATMET_API_ int latmet_write(int fd, enum latmet_format format);
LATMET_API_ int latmet_write_callback(int (*fn)(const char *data, size_t size, void *arg),
                                      void *arg, enum latmet_format format);
LATMET_API_ int latmet_get_stats(const char *path, struct latmet_stats *stats);

LATMET_API_ const char *latmet_version(void);

/* The rest of this file implements the macros. */

#ifndef LATMET_DISABLE

/* latmet_get_site for a string literal or __func__. A program has only so many of those, so their
 * rows come from a quota that run-time names cannot use up. */
LATMET_API_ latmet_site *latmet_literal_site_(const char *name);
LATMET_API_ latmet_scope_ latmet_scope_begin_(latmet_site *site, uint64_t limit_ns);
LATMET_API_ void latmet_scope_end_(latmet_scope_ *scope);

/* Returns the site for `name`. A fixed name is looked up once, and its site is kept in *cache. */
static inline latmet_site *latmet_site_of_(latmet_site **cache, int spelled_fixed, int is_array,
                                           const char *name) {
    const int fixed = spelled_fixed && is_array;
    /* Acquire: pairs with the release below, so that a cached site is fully initialised. */
    latmet_site *site = fixed ? __atomic_load_n(cache, __ATOMIC_ACQUIRE) : LATMET_NULL_;
    if (__builtin_expect(!site, 0)) {
        site = fixed ? latmet_literal_site_(name) : latmet_get_site(name);
        if (fixed)
            __atomic_store_n(cache, site, __ATOMIC_RELEASE);
    }
    return site;
}

/* The compiler calls this when a scope's variable goes out of scope. */
static inline void latmet_scope_leave_(latmet_scope_ *scope) {
    if (scope->private_[0])
        latmet_scope_end_(scope);
}

/* If a scope's block never ends, nothing else reads its variable. GCC would then give the same
 * memory to the next scope, which latmet would take for a jump out of this one. */
static inline latmet_scope_ *latmet_scope_keep_(latmet_scope_ *scope) {
    __asm__ __volatile__("" : : "m"(*scope));
    return scope;
}

#endif

#ifdef __cplusplus
}
#endif

#define LATMET_SPELLING_(tokens) #tokens
#define LATMET_JOIN_(a, b) a##b
#define LATMET_UNIQUE_(prefix, number) LATMET_JOIN_(prefix, number)

/* A macro may cache its site only if the name is the same at every call. A name counts as fixed if
 * the argument is spelled as a string literal or as __func__, and if its type is an array. The
 * second test rules out an expression such as "abc" + i. Both tests depend on the source alone, so
 * a name is treated in the same way at every level of optimisation. */
#define LATMET_IS_QUOTED_(name) (LATMET_SPELLING_(name)[0] == '"')
#define LATMET_IS_SPELLED_FIXED_(name)                                                             \
    (LATMET_IS_QUOTED_(name) | (__builtin_strcmp(LATMET_SPELLING_(name), "__func__") == 0))

#ifndef __cplusplus
#define LATMET_IS_ARRAY_(name)                                                                     \
    (__builtin_types_compatible_p(__typeof__(name), char[]) |                                      \
     __builtin_types_compatible_p(__typeof__(name), const char[]))
#else
extern "C++" {
namespace latmet {
namespace detail {

/* A name that came from an array, a pointer, or anything with c_str(). Callers pass 0 as the second
 * argument of name_of, so the overloads that take an int win over the one that takes a long. */
struct Name {
    const char *text;
    bool is_array;
};

template <size_t Size>
Name name_of(const char (&text)[Size], int) {
    return {text, true};
}

template <class String>
auto name_of(const String &text, int) -> decltype(void(text.c_str()), Name()) {
    return {text.c_str(), false};
}

inline Name name_of(const char *text, long) {
    return {text, false};
}

/* Converts a duration or a count to uint64_t. <latmet/latmet.hpp> specialises this for the
 * std::chrono durations. */
template <class Number>
struct Amount {
    static uint64_t of(Number number) {
        return number > Number() ? static_cast<uint64_t>(number) : 0;
    }
};

template <class Number>
uint64_t amount_of(Number number) {
    return Amount<Number>::of(number);
}

#ifndef LATMET_DISABLE
/* Returns the cache of one use of a macro. Each use passes a lambda, whose type is unique, and so
 * gets its own instance of the static variable.
 *
 * The function must be hidden. Otherwise GCC would share the variable between all plug-ins that
 * contain the same inline function, and dlclose could never unload them. */
template <class Place>
__attribute__((visibility("hidden"))) inline latmet_site **cache_for(Place) {
    static latmet_site *cache;
    return &cache;
}

static inline latmet_site *site_of(latmet_site **cache, int spelled_fixed, Name name) {
    return latmet_site_of_(cache, spelled_fixed, name.is_array, name.text);
}
#endif

} /* namespace detail */
} /* namespace latmet */
}
#endif

#if defined(LATMET_DISABLE)

#define LATMET_CACHE_ LATMET_NULL_
/* Does not evaluate `value`, but keeps the compiler from warning that it is unused. */
#define LATMET_UNUSED_(value) (0 ? ((void)(value), 0) : 0)
#define LATMET_SITE(name) latmet_no_site_(LATMET_UNUSED_(name))
#define LATMET_SCOPE_AT(site, limit_ns)                                                            \
    int LATMET_UNIQUE_(latmet_scope_, __COUNTER__) __attribute__((unused)) =                       \
        LATMET_UNUSED_(site) + LATMET_UNUSED_(limit_ns)
#define LATMET_RECORD(name, ns) ((void)(LATMET_UNUSED_(name) + LATMET_UNUSED_(ns)))
#define LATMET_COUNT(name, n) ((void)(LATMET_UNUSED_(name) + LATMET_UNUSED_(n)))
#include "disabled.h"

#else

/* LATMET_CACHE_ is the address of a static variable that belongs to one use of a macro.
 * LATMET_AMOUNT_ turns a negative number into 0, where a cast would turn it into centuries. */
#ifdef __cplusplus
#define LATMET_CACHE_ ::latmet::detail::cache_for([] {})
#define LATMET_SITE(name)                                                                          \
    ::latmet::detail::site_of(LATMET_CACHE_, LATMET_IS_SPELLED_FIXED_(name),                       \
                              ::latmet::detail::name_of(name, 0))
#define LATMET_AMOUNT_(number) ::latmet::detail::amount_of(number)
#else
#define LATMET_CACHE_                                                                              \
    __extension__({                                                                                \
        static latmet_site *latmet_cache_;                                                         \
        &latmet_cache_;                                                                            \
    })
#define LATMET_SITE(name)                                                                          \
    latmet_site_of_(LATMET_CACHE_, LATMET_IS_SPELLED_FIXED_(name), LATMET_IS_ARRAY_(name), name)
#define LATMET_AMOUNT_(number)                                                                     \
    __extension__({                                                                                \
        const __auto_type latmet_amount_ = +(number);                                              \
        latmet_amount_ > 0 ? (uint64_t)latmet_amount_ : 0;                                         \
    })
#endif

#define LATMET_SCOPE_AT(site, limit_ns) LATMET_NUMBERED_SCOPE_(__COUNTER__, (site), (limit_ns))
/* clang-format off */
#define LATMET_NUMBERED_SCOPE_(number, site, limit_ns)                                             \
    latmet_scope_ LATMET_UNIQUE_(latmet_scope_, number)                                            \
        __attribute__((cleanup(latmet_scope_leave_), unused)) =                                    \
            latmet_scope_begin_(site, LATMET_AMOUNT_(limit_ns)),                                   \
        *LATMET_UNIQUE_(latmet_kept_, number) __attribute__((unused)) =                            \
            latmet_scope_keep_(&LATMET_UNIQUE_(latmet_scope_, number))
/* clang-format on */
#define LATMET_RECORD(name, ns) latmet_record(LATMET_SITE(name), LATMET_AMOUNT_(ns))
#define LATMET_COUNT(name, n) latmet_count(LATMET_SITE(name), LATMET_AMOUNT_(n))

#endif

#define LATMET_SCOPE(name) LATMET_SCOPE_AT(LATMET_SITE(name), 0)
#define LATMET_SCOPE_LIMIT(name, limit_ns) LATMET_SCOPE_AT(LATMET_SITE(name), limit_ns)
#define LATMET_BEGIN(name) latmet_begin(LATMET_SITE(name))
#define LATMET_STAGE(span, name) latmet_span_stage(span, LATMET_SITE(name))

#include "locks.h"

#endif
