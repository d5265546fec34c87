/* `bench-forking-master ROWS WORKERS`: a master forks workers, one at a time. Each times five calls
 * in each of ROWS rows, lives 10 ms and exits. It prints a worker's mean CPU time in microseconds.
 * With ROWS of 0, latmet is never called. It uses only what release 0.2.0 has, so that the same
 * program can run on that library. Its settings come from LATMET. */
#include <latmet/latmet.h>

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { max_rows = 1000 };

static void work(latmet_site **sites, int rows) {
    for (int call = 0; call < 5 * rows; call++) {
        LATMET_SCOPE_AT(sites[call % rows], 0);
    }
    usleep(10000);
}

static double usec_of(struct timeval time) {
    return (double)time.tv_sec * 1e6 + (double)time.tv_usec;
}

int main(int argc, char **argv) {
    const int rows = argc == 3 ? atoi(argv[1]) : -1;
    const int workers = argc == 3 ? atoi(argv[2]) : 0;
    if (rows < 0 || rows > max_rows || workers < 1) {
        fprintf(stderr, "usage: %s ROWS WORKERS\n", argv[0]);
        return 2;
    }
    latmet_site *sites[max_rows];
    for (int row = 0; row < rows; row++) {
        char name[16];
        snprintf(name, sizeof name, "row%d", row);
        sites[row] = latmet_get_site(name);
    }
    for (int worker = 0; worker < workers; worker++) {
        const pid_t pid = fork();
        if (pid == 0) {
            work(sites, rows);
            exit(0);
        }
        int status = 0;
        if (pid < 0 || waitpid(pid, &status, 0) < 0 || status != 0)
            return 1;
    }
    struct rusage used;
    getrusage(RUSAGE_CHILDREN, &used);
    printf("%.1f\n", (usec_of(used.ru_utime) + usec_of(used.ru_stime)) / workers);
    return 0;
}
