#include "api/error.hpp"

#include "format/output.hpp"
#include "latmet/latmet.h"

namespace latmet::api {
namespace {

constinit thread_local char last_failure[448];

} // namespace

int fail(int error, Text what, Text cause) {
    format::Output out({last_failure, sizeof last_failure - 1});
    out << what << (cause.empty() ? "" : ": ") << cause;
    last_failure[out.text().size] = '\0';
    return error;
}

} // namespace latmet::api

const char *latmet_error(void) {
    return latmet::api::last_failure;
}
