#pragma once

namespace latmet {

// A view of someone else's lambda, like C++26's std::function_ref. A function that takes one is
// compiled once, where a template would be compiled for each caller.
template <class Signature>
class FunctionRef;

template <class Result, class... Arguments>
class FunctionRef<Result(Arguments...)> {
public:
    template <class Function>
    FunctionRef(const Function &function)
        : function_(&function), call_([](const void *own, Arguments... arguments) -> Result {
              return (*static_cast<const Function *>(own))(arguments...);
          }) {}

    Result operator()(Arguments... arguments) const { return call_(function_, arguments...); }

private:
    const void *function_;
    Result (*call_)(const void *function, Arguments...);
};

} // namespace latmet
