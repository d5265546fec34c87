/* The incidents that exampled can stage. Each is timed as real work of its kind would be. */
#ifndef TROUBLE_H
#define TROUBLE_H

/* Waits on a socket for a peer that takes `ms` milliseconds to answer. */
void ask_peer(long ms);

/* Keeps the CPU busy for `ms` milliseconds. */
void compress(long ms);

/* Calls compress on a CPU that three other threads also want. */
void compress_on_crowded_cpu(long ms);

/* Reads the catalog, and meanwhile waits `ms` milliseconds for a peer. */
void scan_catalog(long ms);

/* Writes the catalog. Later scans queue behind it while it waits for the earlier ones. */
void reload_catalog(void);

/* Queues a job for a pool of two threads, and returns at once. The job waits `ms` milliseconds for
 * a peer. */
void submit_job(long ms);

/* Takes two locks. The next caller takes them in the opposite order, so the two deadlock. */
void transfer(void);

#endif
