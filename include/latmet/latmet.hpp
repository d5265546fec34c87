// latmet for C++11 and later: spans that end themselves, std::chrono and std::string.
// The macros of <latmet/latmet.h> take std::string names too. See latmet_cpp(3).
#ifndef LATMET_LATMET_HPP
#define LATMET_LATMET_HPP

#include "latmet.h"
#include "locks.hpp"

#include <chrono>
#include <exception>
#include <string>

namespace latmet {

// The two builds define the same inline functions differently. Separate namespaces let files that
// are built with and without LATMET_DISABLE be linked together.
#ifdef LATMET_DISABLE
inline namespace disabled {
#else
inline namespace enabled {
#endif

// Converts a duration for the C functions. A negative one gives 0, and one that is too long gives
// UINT64_MAX.
template <class Rep, class Period>
uint64_t to_ns(std::chrono::duration<Rep, Period> duration) noexcept {
    const double rough = std::chrono::duration<double, std::nano>(duration).count();
    if (!(rough > 0))
        return 0;
    if (rough >= 18446744073709551616.0)
        return UINT64_MAX;
    return std::chrono::duration_cast<std::chrono::duration<uint64_t, std::nano>>(duration).count();
}

// Owns a latmet_span, and ends it in the destructor.
class Span {
public:
    Span() noexcept : span_(), limit_ns_(0) {}
    // Pass LATMET_SITE("name") to have the name looked up only once.
    explicit Span(latmet_site *site) noexcept : span_(latmet_begin(site)), limit_ns_(0) {}
    explicit Span(const char *name) noexcept : Span(latmet_get_site(name)) {}
    explicit Span(const std::string &name) noexcept : Span(name.c_str()) {}
    // Takes over a span from LATMET_BEGIN.
    explicit Span(latmet_span span) noexcept : span_(span), limit_ns_(0) {}

    template <class Name, class Rep, class Period>
    Span(const Name &name, std::chrono::duration<Rep, Period> limit) noexcept : Span(name) {
        limit_ns_ = to_ns(limit);
    }

    Span(const Span &) = delete;
    Span &operator=(const Span &) = delete;

    Span(Span &&other) noexcept : span_(other.span_), limit_ns_(other.limit_ns_) {
        other.span_ = latmet_span();
    }

    Span &operator=(Span &&other) noexcept {
        if (this != &other) {
            end();
            span_ = other.span_;
            limit_ns_ = other.limit_ns_;
            other.span_ = latmet_span();
        }
        return *this;
    }

    ~Span() { end(); }

    void label(const char *text) noexcept { latmet_span_label(&span_, text); }
    void label(const std::string &text) noexcept {
        latmet_span_label_n(&span_, text.data(), text.size());
    }
    // The parentheses stop a host's macro of the same name from expanding here. Many programs log
    // with one called trace, and the Check library has one called fail.
    void(trace)(const char *id) noexcept { latmet_span_trace(&span_, id); }
    void(trace)(const std::string &id) noexcept { (trace)(id.c_str()); }
    void(fail)() noexcept { latmet_span_fail(&span_); }

    void(stage)(latmet_site *site) noexcept { latmet_span_stage(&span_, site); }
    void(stage)(const char *name) noexcept { (stage)(latmet_get_site(name)); }
    void(stage)(const std::string &name) noexcept { (stage)(name.c_str()); }

    std::chrono::nanoseconds end() noexcept {
        const uint64_t ns = latmet_end_limit(&span_, limit_ns_);
        return ns > INT64_MAX ? std::chrono::nanoseconds::max()
                              : std::chrono::nanoseconds(static_cast<int64_t>(ns));
    }

    template <class Rep, class Period>
    std::chrono::nanoseconds end(std::chrono::duration<Rep, Period> limit) noexcept {
        limit_ns_ = to_ns(limit);
        return end();
    }

    void cancel() noexcept { latmet_cancel(&span_); }

private:
    latmet_span span_;
    uint64_t limit_ns_;
};

inline void scope_label(const std::string &label) noexcept {
    latmet_scope_label_n(label.data(), label.size());
}

inline void scope_label(const char *label) noexcept {
    latmet_scope_label(label);
}

inline void scope_trace(const std::string &id) noexcept {
    latmet_scope_trace(id.c_str());
}

inline void scope_trace(const char *id) noexcept {
    latmet_scope_trace(id);
}

// Marks the innermost scope as failed if an exception leaves it. A scope can also run in a
// destructor while an older exception unwinds the stack. That scope has not failed, so this class
// compares the number of exceptions in flight at its start and at its end.
class FailOnException_ {
public:
    FailOnException_() noexcept : before_(in_flight()) {}
    FailOnException_(const FailOnException_ &) = delete;
    FailOnException_ &operator=(const FailOnException_ &) = delete;
    ~FailOnException_() {
        if (in_flight() > before_)
            latmet_scope_fail();
    }

private:
    static int in_flight() noexcept {
#if defined(LATMET_DISABLE)
        return 0;
#elif defined(__cpp_lib_uncaught_exceptions)
        return std::uncaught_exceptions();
#else
        return std::uncaught_exception() ? 1 : 0;
#endif
    }

    int before_;
};

} // namespace enabled or disabled

namespace detail {

template <class Rep, class Period>
struct Amount<std::chrono::duration<Rep, Period>> {
    static uint64_t of(std::chrono::duration<Rep, Period> duration) noexcept {
        return to_ns(duration);
    }
};

} // namespace detail
} // namespace latmet

// Lets LATMET_STAGE take the address of a Span. As a template, it leaves a null pointer to the C
// function.
template <class = void>
void latmet_span_stage(latmet::Span *span, latmet_site *site) noexcept {
    (span->stage)(site);
}

// LATMET_SCOPE, except that an exception which leaves the block marks the call as failed.
#define LATMET_SCOPE_TRY(name)                                                                     \
    LATMET_SCOPE(name);                                                                            \
    const ::latmet::FailOnException_ LATMET_UNIQUE_(latmet_try_, __COUNTER__)

#endif
