// One thread fails or labels a copy of a span while another thread ends that span.
#include "host/host.hpp"

#include <csignal>
#include <sys/time.h>

using namespace test;

namespace {

latmet_span contested;
latmet_span unrelated;
volatile sig_atomic_t has_ended = 1;

// A signal stands in for the other thread, because it can stop the first at any instruction even on
// one CPU. The unrelated span gets the slot that the contested one has just given up.
void end_and_begin_another(int) {
    if (has_ended)
        return;
    latmet_cancel(&contested);
    unrelated = LATMET_BEGIN("unrelated");
    has_ended = 1;
}

void mark_copies_while_they_end(void (*mark)(latmet_span &copy)) {
    // The handler must not interrupt an allocation, so two slots get their labels' memory first.
    contested = LATMET_BEGIN("contested");
    unrelated = LATMET_BEGIN("unrelated");
    mark(contested);
    mark(unrelated);
    latmet_cancel(&contested);
    latmet_cancel(&unrelated);

    signal(SIGALRM, end_and_begin_another);
    const itimerval often{{0, 200}, {0, 200}};
    setitimer(ITIMER_REAL, &often, nullptr);
    for (int round = 0; round < rounds(1000); round++) {
        contested = LATMET_BEGIN("contested");
        latmet_span copy = contested;
        mark(copy);
        for (has_ended = 0; !has_ended;)
            mark(copy);
        latmet_end(&unrelated);
    }
    signal(SIGALRM, SIG_IGN);
    ck_assert_uint_eq(Snapshot().totals("unrelated").count, rounds(1000));
}

} // namespace

TEST(failing_a_copy_of_a_span_as_it_ends_fails_no_other_span) {
    mark_copies_while_they_end([](latmet_span &copy) { latmet_span_fail(&copy); });
    ck_assert_uint_eq(Snapshot().timer("unrelated").failed.count, 0);
}

TEST(labelling_a_copy_of_a_span_as_it_ends_labels_no_other_span) {
    mark_copies_while_they_end([](latmet_span &copy) { latmet_span_label(&copy, "secret"); });
    ck_assert_uint_eq(Snapshot().timer("unrelated").slowest.size, 0);
}
