// One run of a script, which keeps the true count and checks the invariant against it.
//
// A script's steps have semicolons between them, and may begin with "LABEL:". A step is one of
//
//   NAME start           a new master, which begins a new true count
//   NAME from PARENT     a fork
//   NAME ORDER...        see host.c; a process that has ended skips it
//   VERB ARGUMENT...     see the tables in trial.cpp and machine.cpp
//
// A process's name is one letter. The working directory is the case's own, which "@" stands for.
#pragma once

#include "machine.hpp"
#include "reader.hpp"

#include <set>

namespace sweep {

struct Fault {
    std::string label; // of its step
    std::string kind;  // of call
    int number = 0;    // among the step's calls of that kind, from 1
    sweep_action action = sweep_nothing;
    int error = 0;
    // While the process is stopped or delayed in that call. "%" stands for its name.
    std::string meanwhile;
};

struct Case {
    std::string script;
    Fault fault;
};

struct TracedCall {
    std::string label;
    std::string kind;
    bool is_of_monitor = false;
    std::string path;
};

// Throws Failure or Skip. Gives the calls in the steps that have labels, if it is to trace them.
std::vector<TracedCall> run_case(Stage &stage, const Case &given, bool traces, bool is_verbose);

} // namespace sweep
