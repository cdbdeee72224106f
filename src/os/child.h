/* A process of our own, and two socket pairs to it: `control`, and `side`, which also carries what
 * it prints. No signal handler is installed, and no other child is waited for. */
#ifndef TN_CHILD_H
#define TN_CHILD_H

#include "os/os.h"

/* The child's ends. */
enum { TN_CHILD_CONTROL = 3, TN_CHILD_SIDE = 4 };

/* It does not move between start and end. A forked copy of this process closes its descriptors. */
typedef struct tn_child {
  struct tn_child *next;
  int id; /* zero before its start and after its end */
  int control;
  int side;
  int handle; /* names the process even after its id is reused; -1 on an old system */
  int sizes;
} tn_child;

/* Starts `path argument PARENT_ID`, with this process's environment. Returns 0, or an errno. */
int tn__child_start(tn_child *child, const char *path, const char *argument);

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

/* Its private resident bytes: now, and at most since the last call for the peak. */
uint64_t tn__child_bytes(const tn_child *child);
uint64_t tn__child_take_peak(const tn_child *child);

/* ---- In the child ---------------------------------------------------------------------------- */

/* Closes every other file that it inherited. */
void tn__child_settle(void);
/* Until TN_CHILD_SIDE can be read. False once the parent has gone. */
bool tn__child_await_side(int parent);
_Noreturn void tn__child_exit(int status); /* at once, whatever other threads are doing */

#endif
