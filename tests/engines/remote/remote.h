/* Isolated models, with the shared suite's helpers, and their workers as the system sees them. */
#ifndef TEST_REMOTE_H
#define TEST_REMOTE_H

#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "suite/suite.h"

/* Each case starts on ONNX Runtime, and must leave no child and no shared memory. */
int begin_case(void **state);
int end_case(void **state);
#define REMOTE(name) cmocka_unit_test_setup_teardown(name, begin_case, end_case)
#define RUN_CASES(tests, argc, argv) \
  (cmocka_set_test_filter((argc) > 1 ? (argv)[1] : "*"), cmocka_run_group_tests(tests, NULL, NULL))

pid_t worker_id(void); /* the first child found, or zero */
/* Only ever reaches a child of this process that is alive, and says whether it did. */
bool signal_child(pid_t child, int signal);
void kill_idle_worker(void);
/* A field of /proc/PID/status, from its first character. "" once the process has gone. */
const char *status_field(pid_t process, const char *name);
/* Submits a run of the `slow` model that never ends, and waits until the worker is at it. */
void start_endless_run(tn_model model, const tn_run *run, pending_run *pending);
int shared_mapping_count(void);
/* Stands a shell script in for the worker, until the case ends. */
void use_as_worker(const char *script);

#endif
