#pragma once

#include "stats/basics.hpp"

namespace latmet::api {

// Keeps "WHAT: CAUSE" for this thread's latmet_error, and gives `error` back.
int fail(int error, Text what, Text cause = {});

} // namespace latmet::api
