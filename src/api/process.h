/* The library's life in its process: exit and fork. */
#ifndef TN_PROCESS_H
#define TN_PROCESS_H

/* Starts to watch for both, once. It runs as the library is loaded, and each way into an engine
 * calls it too, so that a static link cannot leave it out. */
void tn__watch_process(void);

#endif
