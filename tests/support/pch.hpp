// The precompiled header of the suites that have several files. Each file still includes what it
// uses, and lint compiles it without this one.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <vector>
