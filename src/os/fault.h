/* Faults on cue. */
#ifndef TN_OS_FAULT_H
#define TN_OS_FAULT_H

#include "os/common.h"

/* In the test build, true when the test wants this request to fail. Every allocation, mapping and
 * thread asks, and so does each call into an engine. */
#ifdef TN_TESTING
bool tn__fault(void);
/* Fails the nth request from now (from 1), and with `lasting` every one after it. */
void tn__fault_arm(long nth, bool lasting);
bool tn__fault_disarm(void); /* whether any request failed */
long tn__live_blocks(void);  /* allocations and mappings not yet freed */
void tn__count_block(long change);
#else
#define tn__fault() false
#define tn__count_block(change) ((void)0)
#endif

#endif
