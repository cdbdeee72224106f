/* The C benchmark. Each part prints rows for scripts/bench to join into one table. */
#ifndef BENCH_H
#define BENCH_H

#include "support/process.h"
#include "support/workload.h"

/* `measure` is a format. */
void row(const char *peer, double value, const char *spread, const char *target,
         const char *measure, ...) __attribute__((format(printf, 5, 6)));
bool is_wanted(const char *workload_name); /* by the command line, for time and memory */
double seconds_wanted(double usually);     /* by the command line, for a throng */
double seconds_now(void);
double quantile(double *values, int count, double share); /* sorts them */

/* The engine's own C API on a session's inputs. */
typedef struct {
  const void *engine;
  void *handle;
} peer;

peer peer_open(const session *inputs, uint32_t threads);
void peer_run(void *self);
void peer_close(peer *self);

typedef struct {
  void (*run)(void *);
  void *context;
} side;

/* The thing measured, its raw peer, and a second instance of the peer as the control. */
void compare_times(const side sides[3], const char *target, const char *title);
/* Leaves the model prepared in build/bench/cache, as a user's is after its first use, and its
 * engine started. Later loads use that cache. */
void fill_cache(session *ours);

void bench_time(void);
void bench_decoder(void);
void bench_turns(void);
void bench_idle(void);
void bench_isolation(void);
void bench_memory(void);
void bench_budget(void);
void bench_throng(void);
void bench_one_model(void);
void bench_cycles(void);
void bench_host_heap(void);
void bench_scale(void);

/* These three run in a process of their own, with their own arguments. */
void probe_memory(char **arguments);
void trace_memory(char **arguments);
void time_when_asked(const char *workload_name);

#endif
