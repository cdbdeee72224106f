/* Running part of a test in a forked child. */
#ifndef TEST_CHILD_H
#define TEST_CHILD_H

/* cmocka's assertions would carry on with the parent's tests. */
#define require(condition) ((condition) ? (void)0 : fail_in_child(#condition, __LINE__))
_Noreturn void fail_in_child(const char *condition, int line);
/* Runs no exit handler. */
_Noreturn void end_child(int status);

/* The exit status, or minus the signal. A child that hangs is killed. */
int status_of_child(void (*body)(void));

#endif
