/* Trouble on demand, for exampled. Each is timed as real work of its kind would be. */
#ifndef TROUBLE_H
#define TROUBLE_H

/* Asks a peer, over a socket, that takes this long to answer. */
void ask_peer(long ms);

/* Keeps the CPU busy. */
void compress(long ms);

/* The same, on a CPU that three other threads want too. */
void compress_on_crowded_cpu(long ms);

/* Takes two locks. Every second caller takes them in the other order, and neither returns. */
void transfer(void);

#endif
