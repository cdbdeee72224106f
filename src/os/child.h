/* A process of our own, and two socket pairs to it: `control`, and `side`, which also carries what
 * it prints. No signal handler is installed, and no other child is waited for. */
#ifndef TN_CHILD_H
#define TN_CHILD_H

#include "os/socket.h"

/* It does not move between start and end. A forked copy of this process lets go of it. */
typedef struct tn_child {
  struct tn_child *next;
  int id; /* zero before its start and after its end */
  tn_socket control;
  tn_socket side;
  intptr_t native[2];
} tn_child;

typedef enum { TN_CHILD_STARTED, TN_CHILD_NO_ROOM, TN_CHILD_NO_PROGRAM } tn_child_outcome;

/* Starts `path argument NUMBER`, with this process's environment. Fails with a tn__os_failure.
 * `detaches` is for one that calls tn__child_detach, and waits for that. This process then gets no
 * signal about it, and its own waiting never meets it. */
tn_child_outcome tn__child_start(tn_child *child, const char *path, const char *argument,
                                 bool detaches);

enum { TN_CONTROL_READY = 1, TN_SIDE_READY = 2 };
/* Until `control` can be read (or written), or `side` can be read. Returns which. */
unsigned tn__child_poll(const tn_child *child, bool writing, int milliseconds);
bool tn__child_is_alive(const tn_child *child);

typedef struct {
  enum { TN_END_UNKNOWN, TN_END_EXITED, TN_END_CRASHED, TN_END_KILLED } how;
  int code;           /* the exit status, or the signal */
  const char *signal; /* its name */
} tn_ending;

/* Kills it if need be, and reaps it. The ending is unknown if someone else reaped it. */
tn_ending tn__child_end(tn_child *child);

/* For one that has detached. The sockets stay until its end. */
bool tn__child_detached_is_alive(const tn_child *child);
/* It kills nothing. `finished` says that the child has ended, or is about to. */
void tn__child_end_detached(tn_child *child, bool finished);

/* Its private resident bytes: now, and at most since the last call for the peak, which is zero
 * where it cannot be known. */
uint64_t tn__child_bytes(const tn_child *child);
uint64_t tn__child_take_peak(const tn_child *child);

/* ---- In the child ---------------------------------------------------------------------------- */

/* Its own ends. */
extern const tn_socket tn__child_control, tn__child_side;

/* First of all, with the number that it was started with. Closes every other file that it
 * inherited. */
void tn__child_settle(int number);
/* Until tn__child_side can be read. False once the parent has gone. */
bool tn__child_await_side(void);
/* Goes on in a process that is not the parent's child, so that the parent's own waiting never meets
 * it. It leaves no core file, and is the first that the system ends for lack of memory. */
bool tn__child_detach(void);
/* Does the work in a copy of this process, which has one thread, or on a thread where there is no
 * fork. Unless `urgent`, it gives way to
 * other work, and is refused the last quarter of the free memory. It is killed after an hour. */
tn_ending tn__child_work_apart(void (*work)(void *), void *context, bool urgent);
_Noreturn void tn__child_exit(int status); /* at once, whatever other threads are doing */

#endif
