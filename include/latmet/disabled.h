/* With -DLATMET_DISABLE, these empty functions take the place of the library's. Include
 * <latmet/latmet.h>, and not this file. See LATMET_DISABLE(3). */
#include "latmet.h"

#if defined(LATMET_DISABLE) && !defined(LATMET_DISABLED_H)
#define LATMET_DISABLED_H

#include <errno.h>

#define LATMET_IGNORED_ __attribute__((unused))

static inline latmet_site *latmet_get_site(const char *name LATMET_IGNORED_) {
    return LATMET_NULL_;
}

static inline latmet_site *latmet_no_site_(int name LATMET_IGNORED_) {
    return LATMET_NULL_;
}

static inline void latmet_scope_label(const char *label LATMET_IGNORED_) {}

static inline void latmet_scope_label_n(const char *text LATMET_IGNORED_,
                                        size_t size LATMET_IGNORED_) {}

static inline void latmet_scope_trace(const char *id LATMET_IGNORED_) {}

static inline void latmet_scope_fail(void) {}

static inline void latmet_hold_begin(const volatile void *resource LATMET_IGNORED_) {}

static inline void latmet_hold_end(const volatile void *resource LATMET_IGNORED_) {}

static inline void latmet_scope_waits_for(const volatile void *resource LATMET_IGNORED_) {}

static inline latmet_span latmet_begin(latmet_site *site LATMET_IGNORED_) {
    latmet_span span = {{0}};
    return span;
}

static inline void latmet_span_label(latmet_span *span LATMET_IGNORED_,
                                     const char *label LATMET_IGNORED_) {}

static inline void latmet_span_label_n(latmet_span *span LATMET_IGNORED_,
                                       const char *text LATMET_IGNORED_,
                                       size_t size LATMET_IGNORED_) {}

static inline void latmet_span_trace(latmet_span *span LATMET_IGNORED_,
                                     const char *id LATMET_IGNORED_) {}

static inline void latmet_span_fail(latmet_span *span LATMET_IGNORED_) {}

static inline void latmet_span_stage(latmet_span *span LATMET_IGNORED_,
                                     latmet_site *site LATMET_IGNORED_) {}

static inline uint64_t latmet_end(latmet_span *span LATMET_IGNORED_) {
    return 0;
}

static inline uint64_t latmet_end_limit(latmet_span *span LATMET_IGNORED_,
                                        uint64_t limit_ns LATMET_IGNORED_) {
    return 0;
}

static inline void latmet_cancel(latmet_span *span LATMET_IGNORED_) {}

static inline void latmet_record(latmet_site *site LATMET_IGNORED_, uint64_t ns LATMET_IGNORED_) {}

static inline void latmet_record_failed(latmet_site *site LATMET_IGNORED_,
                                        uint64_t ns LATMET_IGNORED_) {}

static inline void latmet_count(latmet_site *site LATMET_IGNORED_, uint64_t n LATMET_IGNORED_) {}

static inline int latmet_configure(const char *settings LATMET_IGNORED_) {
    return 0;
}

static inline const char *latmet_error(void) {
    return "latmet is compiled out";
}

static inline int latmet_set_logger(void (*fn)(int, const char *, void *) LATMET_IGNORED_,
                                    void *arg LATMET_IGNORED_) {
    return 0;
}

static inline void latmet_set_clock(uint64_t (*now_ns)(void *) LATMET_IGNORED_,
                                    void *arg LATMET_IGNORED_) {}

static inline void latmet_tick(void) {}

static inline int latmet_flush(void) {
    return 0;
}

static inline int latmet_write(int fd LATMET_IGNORED_, enum latmet_format format LATMET_IGNORED_) {
    return 0;
}

static inline int latmet_write_callback(int (*fn)(const char *, size_t, void *) LATMET_IGNORED_,
                                        void *arg LATMET_IGNORED_,
                                        enum latmet_format format LATMET_IGNORED_) {
    return 0;
}

static inline int latmet_get_stats(const char *path LATMET_IGNORED_,
                                   struct latmet_stats *stats LATMET_IGNORED_) {
    return -ENOENT;
}

static inline const char *latmet_version(void) {
    return LATMET_VERSION_STRING;
}

#endif
