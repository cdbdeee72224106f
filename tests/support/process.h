/* The operating system's figures, read without tenure's help. Shared with the benchmarks. */
#ifndef TEST_PROCESS_H
#define TEST_PROCESS_H

#include <stdint.h>

#define MIB (1024.0 * 1024.0)

/* RssAnon plus RssShmem, over this process and its children. */
int64_t resident_bytes(void);
/* The resident pages of the mapped files whose paths contain `name`. */
int64_t mapped_bytes(const char *name);
/* The most that this process alone has held since reset_peak, mapped files aside. */
int64_t peak_resident_bytes(void);
void reset_peak(void);
int thread_count(void);
void await_thread_count(int most); /* for five seconds, as tenure's own end after their work */
int open_file_count(void);
int child_count(void); /* zombies included */

#endif
