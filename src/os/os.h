/* Everything that differs between operating systems. A port implements this header. */
#ifndef TN_OS_H
#define TN_OS_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TN_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define TN_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define TN_PATH_MAX 4096

/* ---- Faults on cue --------------------------------------------------------------------------- */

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

/* ---- Memory ---------------------------------------------------------------------------------- */

/* Zeroed; NULL on overflow or refusal. Never NULL merely for a count of zero. */
void *tn__alloc(size_t count, size_t each);
void *tn__alloc_dirty(size_t bytes);
void *tn__realloc(void *block, size_t count, size_t each); /* on NULL, `block` is still valid */
char *tn__strdup(const char *text);
void tn__free(void *block);

size_t tn__page_size(void);
/* Zeroed pages straight from the system, resident only once touched. */
void *tn__pages_map(size_t bytes);
void tn__pages_unmap(void *pages, size_t bytes);
/* Gives whole pages back while keeping their addresses; they read as zeros afterwards. */
void tn__pages_discard(void *pages, size_t bytes);
/* Makes pages resident in one call, which is cheaper than a fault for each. Only a hint. */
void tn__pages_populate(void *pages, size_t bytes);
/* For a mapping that is about to be filled whole, where huge pages halve the cost. Only a hint. */
void tn__pages_prefer_huge(void *pages, size_t bytes);

/* Remembers which part of the C heap this thread allocates from, so that tn__heap_release can
 * reach it from any other thread. Nearly free after a thread's first call. */
void tn__heap_note_thread(void);
/* Asks the C library to return its free pages to the system. */
void tn__heap_release(void);
void tn__heap_after_fork(void);

/* This process's private and shared resident bytes, mapped files aside. */
uint64_t tn__resident_bytes(void);
/* The bytes of all the pages that this thread has ever made resident. */
uint64_t tn__touched_bytes(void);
/* The container's memory limit, or else the machine's memory. */
uint64_t tn__memory_limit(void);

/* ---- Threads --------------------------------------------------------------------------------- */

typedef pthread_mutex_t tn_mutex;
#define TN_MUTEX_INIT PTHREAD_MUTEX_INITIALIZER

/* Also the way to reclaim a lock in a forked child. A tn_mutex needs no destruction. */
static inline void tn__mutex_init(tn_mutex *mutex) { pthread_mutex_init(mutex, NULL); }
static inline void tn__lock(tn_mutex *mutex) { pthread_mutex_lock(mutex); }
static inline void tn__unlock(tn_mutex *mutex) { pthread_mutex_unlock(mutex); }

/* Opens a function whose caller must hold the lock. Checked in the test build. */
#ifdef TN_TESTING
#define tn__assert_locked(mutex) (pthread_mutex_trylock(mutex) ? (void)0 : __builtin_trap())
#else
#define tn__assert_locked(mutex) ((void)(mutex))
#endif

#define TN_NEVER UINT64_MAX
#define TN_MS 1000000ULL

uint64_t tn__now(void);                       /* monotonic nanoseconds */
uint64_t tn__after_ms(uint64_t milliseconds); /* saturates at TN_NEVER */

/* Sleeps while `*word` is `seen`, until `deadline` at most. May return early for no reason. */
void tn__wait(_Atomic uint32_t *word, uint32_t seen, uint64_t deadline);
/* Safe in a signal handler, and on a word that has just been freed. */
void tn__wake_all(_Atomic uint32_t *word);
void tn__wake_one(_Atomic uint32_t *word);
void tn__yield(void);

typedef pthread_t tn_thread;
/* The thread blocks the host's signals. With `thread` NULL it is detached. */
bool tn__thread_start(tn_thread *thread, void *(*entry)(void *), void *context);
void tn__thread_join(tn_thread thread);

/* The cores that affinity and the container's quota leave to this process. */
uint32_t tn__core_count(void);
void tn__on_fork(void (*in_child)(void));
/* When this thread ends, or calls exit(): then ahead of every exit handler. Where it can be had. */
void tn__on_thread_end(void (*call)(void *unused));

/* ---- Libraries ------------------------------------------------------------------------------- */

/* Never closed. On NULL, `why` has the loader's words. */
void *tn__library_open(const char *path, char *why, size_t why_size);
void *tn__library_symbol(void *library, const char *name);
bool tn__library_file(void *library, char path[TN_PATH_MAX]);
/* The file that an address was loaded from. */
bool tn__library_path(const void *address, char path[TN_PATH_MAX]);

/* ---- Files and the environment ----------------------------------------------------------------
 */

typedef enum { TN_FILE_MISSING, TN_FILE_REGULAR, TN_FILE_FOLDER, TN_FILE_OTHER } tn_file_kind;

tn_file_kind tn__file_kind(const char *path);
/* Absolute, with links followed. The file must exist. Sets errno on failure. */
bool tn__path_resolve(const char *path, char resolved[TN_PATH_MAX]);
/* Absolute, with links left alone. The file need not exist. */
bool tn__path_absolute(const char *path, char absolute[TN_PATH_MAX]);
bool tn__path_join(char joined[TN_PATH_MAX], const char *folder, const char *name);

typedef struct {
  int descriptor;
  uint64_t bytes;
  uint64_t position; /* of the next tn__file_read */
} tn_file;

/* Opens a regular file for reading. Sets errno on failure. */
bool tn__file_open(const char *path, tn_file *file);
bool tn__file_read(tn_file *file, void *into, size_t bytes); /* all of them, or false */
/* The same from an offset, without moving the file's position. */
bool tn__file_read_at(const tn_file *file, uint64_t offset, void *into, size_t bytes);
void *tn__file_map(tn_file *file); /* freed by tn__pages_unmap */
void tn__file_close(tn_file *file);

/* Visits the paths under `folder` that match `pattern` (with * and ?), in sorted order, until
 * `visit` returns false. `folder` is taken literally. */
void tn__glob(const char *folder, const char *pattern, bool (*visit)(void *, const char *path),
              void *context);

const char *tn__env(const char *name); /* NULL if unset or empty */
void tn__env_set(const char *name, const char *value);
bool tn__user_cache(char folder[TN_PATH_MAX]);

#endif
