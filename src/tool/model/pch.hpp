// The command's precompiled header: what nearly every file includes. Each file still includes what
// it uses, and lint compiles it without this one.
#include "tool/base/arena.hpp"
#include "tool/base/error.hpp"
#include "tool/base/text.hpp"
#include "tool/model/snapshot.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <variant>
