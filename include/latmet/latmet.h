/* latmet: latency of calls in a daemon. See latmet(7).
 *
 * There is no set-up call. Durations are nanoseconds. A call that can fail gives 0 or a negative
 * errno. Names that end in an underscore serve the macros: do not use them yourself. */
#ifndef LATMET_LATMET_H
#define LATMET_LATMET_H

#include <stddef.h>
#include <stdint.h>

#define LATMET_VERSION_MAJOR 0
#define LATMET_VERSION_MINOR 2
#define LATMET_VERSION_PATCH 0
#define LATMET_VERSION_STRING "0.2.0"
#define LATMET_VERSION_NUMBER                                                                      \
    (LATMET_VERSION_MAJOR * 10000 + LATMET_VERSION_MINOR * 100 + LATMET_VERSION_PATCH)

#ifdef __cplusplus
#define LATMET_NULL_ nullptr
#define LATMET_CAST_(type, value) static_cast<type>(value)
#else
#define LATMET_NULL_ NULL
#define LATMET_CAST_(type, value) ((type)(value))
#endif

/* GCC's noplt saves a jump at each call into the shared library. */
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

/* A name that the library has looked up. It stays valid for the life of the process. */
typedef struct latmet_site latmet_site;

/* A call that may end on any thread. A zeroed span is one that has ended. */
typedef struct latmet_span {
    uint64_t private_[6];
} latmet_span;

/* What LATMET_SCOPE keeps on the stack. While the first word is 0, there is nothing to end. */
typedef struct latmet_scope_ {
    uint64_t private_[6];
} latmet_scope_;

enum latmet_format { LATMET_TEXT, LATMET_JSON, LATMET_PROMETHEUS };

/* Set `size` to the size of the struct before use. Later versions add members at the end. Where
 * there is no data, a member of type double is NaN. */
struct latmet_stats {
    uint64_t size;
    uint64_t count;
    uint64_t total_ns; /* the sums stop at UINT64_MAX; a snapshot has them in full */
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

LATMET_API_ latmet_site *latmet_get_site(const char *name);

LATMET_API_ void latmet_scope_label(const char *label);
LATMET_API_ void latmet_scope_label_n(const char *text, size_t size);
LATMET_API_ void latmet_scope_fail(void);

LATMET_API_ latmet_span latmet_begin(latmet_site *site);
LATMET_API_ void latmet_span_label(latmet_span *span, const char *label);
LATMET_API_ void latmet_span_label_n(latmet_span *span, const char *text, size_t size);
LATMET_API_ void latmet_span_fail(latmet_span *span);
LATMET_API_ uint64_t latmet_end(latmet_span *span);
LATMET_API_ uint64_t latmet_end_limit(latmet_span *span, uint64_t limit_ns);
LATMET_API_ void latmet_cancel(latmet_span *span);

LATMET_API_ void latmet_record(latmet_site *site, uint64_t ns);
LATMET_API_ void latmet_record_failed(latmet_site *site, uint64_t ns);
LATMET_API_ void latmet_count(latmet_site *site, uint64_t n);

LATMET_API_ int latmet_configure(const char *settings);
LATMET_API_ const char *latmet_error(void);
LATMET_API_ int latmet_set_logger(void (*fn)(int priority, const char *line, void *arg), void *arg);
LATMET_API_ void latmet_set_clock(uint64_t (*now_ns)(void *arg), void *arg);
LATMET_API_ void latmet_tick(void);
LATMET_API_ int latmet_flush(void);

LATMET_API_ int latmet_write(int fd, enum latmet_format format);
LATMET_API_ int latmet_write_callback(int (*fn)(const char *data, size_t size, void *arg),
                                      void *arg, enum latmet_format format);
LATMET_API_ int latmet_get_stats(const char *path, struct latmet_stats *stats);

LATMET_API_ const char *latmet_version(void);

#ifndef LATMET_DISABLE

/* For a name that is fixed in the source, and so cannot run away. */
LATMET_API_ latmet_site *latmet_literal_site_(const char *name);
LATMET_API_ latmet_scope_ latmet_scope_begin_(latmet_site *site, uint64_t limit_ns);
LATMET_API_ void latmet_scope_end_(latmet_scope_ *scope);

static inline latmet_site *latmet_site_of_(latmet_site **cache, int spelled_fixed, int is_array,
                                           const char *name) {
    const int fixed = spelled_fixed && is_array;
    /* Acquire: pairs with the store below, which follows the site's making. */
    latmet_site *site = fixed ? __atomic_load_n(cache, __ATOMIC_ACQUIRE) : LATMET_NULL_;
    if (__builtin_expect(!site, 0)) {
        site = fixed ? latmet_literal_site_(name) : latmet_get_site(name);
        if (fixed)
            __atomic_store_n(cache, site, __ATOMIC_RELEASE);
    }
    return site;
}

static inline void latmet_scope_leave_(latmet_scope_ *scope) {
    if (scope->private_[0])
        latmet_scope_end_(scope);
}

#endif

#ifdef __cplusplus
}
#endif

#define LATMET_SPELLING_(tokens) #tokens
#define LATMET_JOIN_(a, b) a##b
#define LATMET_UNIQUE_(prefix, number) LATMET_JOIN_(prefix, number)

/* A name is looked up once only if it is an array that is spelled as a literal or as __func__.
 * That depends on the source alone, never on the optimiser. */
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

/* The bytes of a name, from a C string or from anything with c_str(). */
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

/* <latmet/latmet.hpp> adds the std::chrono durations. */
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
/* Hidden, or GCC would make one cache serve every plug-in that has the same inline function, and
 * keep them all loaded for good. */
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
/* The arguments count as used, and are not evaluated. */
#define LATMET_UNUSED_(value) (0 ? ((void)(value), 0) : 0)
#define LATMET_SITE(name) latmet_no_site_(LATMET_UNUSED_(name))
#define LATMET_SCOPE_AT(site, limit_ns)                                                            \
    int LATMET_UNIQUE_(latmet_scope_, __COUNTER__) __attribute__((unused)) =                       \
        LATMET_UNUSED_(site) + LATMET_UNUSED_(limit_ns)
#define LATMET_RECORD(name, ns) ((void)(LATMET_UNUSED_(name) + LATMET_UNUSED_(ns)))
#define LATMET_COUNT(name, n) ((void)(LATMET_UNUSED_(name) + LATMET_UNUSED_(n)))
#include "disabled.h"

#else

/* LATMET_AMOUNT_ makes a negative number 0, where a plain conversion would make it centuries. */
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

#define LATMET_SCOPE_AT(site, limit_ns)                                                            \
    latmet_scope_ LATMET_UNIQUE_(latmet_scope_, __COUNTER__)                                       \
        __attribute__((cleanup(latmet_scope_leave_), unused)) =                                    \
            latmet_scope_begin_(site, LATMET_AMOUNT_(limit_ns))
#define LATMET_RECORD(name, ns) latmet_record(LATMET_SITE(name), LATMET_AMOUNT_(ns))
#define LATMET_COUNT(name, n) latmet_count(LATMET_SITE(name), LATMET_AMOUNT_(n))

#endif

#define LATMET_SCOPE(name) LATMET_SCOPE_AT(LATMET_SITE(name), 0)
#define LATMET_SCOPE_LIMIT(name, limit_ns) LATMET_SCOPE_AT(LATMET_SITE(name), limit_ns)
#define LATMET_BEGIN(name) latmet_begin(LATMET_SITE(name))

#include "locks.h"

#endif
