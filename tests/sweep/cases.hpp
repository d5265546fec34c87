// The cases, each of which has a name that is enough to run it again.
#pragma once

#include "trial.hpp"

#include <map>
#include <optional>

namespace sweep {

// Ends every script.
inline const std::string last_steps =
    "check; skip 20; n start; n work 5 tick; live; n work 3 exit; exact";

// faults.cpp: STEP/CALL/NUMBER/FAULT, such as "compact/rename/2/EIO". They are found by tracing a
// run without faults. The second of each pair is the file in that call.
std::vector<std::pair<std::string, std::string>> list_faults(Stage &stage);
std::optional<Case> find_fault(const std::string &name);

// circumstances.cpp: the names and the scripts.
const std::map<std::string, std::string> &circumstances();
// Every sample has these cases, whatever its seed.
bool is_essential(const std::string &name);

} // namespace sweep
