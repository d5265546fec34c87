// A user's C++11 program: one slow call, on the real clock.
#include <latmet/latmet.hpp>
#include <thread>

int main() {
    using std::chrono::milliseconds;
    latmet::Span span("consumer", milliseconds(1));
    std::this_thread::sleep_for(milliseconds(5));
    return span.end() >= milliseconds(5) ? 0 : 1;
}
