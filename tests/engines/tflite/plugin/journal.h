/* What the test plug-in has been asked to do. */
#ifndef PLUGIN_JOURNAL_H
#define PLUGIN_JOURNAL_H

#include <pthread.h>
#include <stdbool.h>

typedef struct {
  /* A letter each: C and D for a delegate created and deleted; k and f for a kernel of its made and
   * freed, which only deleting or resizing the interpreter does; r for a run. */
  char events[256];
  pthread_t thread; /* of the first event */
  bool changed_thread;
} plugin_journal;

#endif
