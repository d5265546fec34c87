// One run of a script, with at most one fault.
//
// A script's steps have semicolons between them, and may begin with "LABEL:". A step is one of
//
//   NAME start           a new master, which begins a new true count
//   NAME from PARENT     a fork
//   NAME ORDER...        see host.c; a process that has ended skips it
//   VERB ARGUMENT...     see Trial::run_step, Judge::check and Machine::act
//
// A process's name is one letter. The working directory is the case's own, which "@" stands for.
#pragma once

#include "stage.hpp"

namespace sweep {

struct Fault {
    std::string label; // of its step
    std::string kind;  // of call
    int number = 0;    // among the step's calls of that kind, from 1
    sweep_action action = sweep_nothing;
    int error = 0;
    // While the process is stopped or delayed in that call. "%" stands for the call's file if it is
    // stopped, and for its own name if it is delayed.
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

// Throws Failure or Skip. For a case with no fault, returns the calls in the steps that have
// labels.
std::vector<TracedCall> run_case(Stage &stage, const Case &given);

} // namespace sweep
