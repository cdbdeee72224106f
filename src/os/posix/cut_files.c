#include "os/cut_files.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "os/posix/system.h"

/* Reused and never freed, so that the handler can walk them with no lock. */
struct tn_cut_guard {
  struct tn_cut_guard *next;
  _Atomic uint64_t inode; /* zero while it is unused */
  _Atomic bool tripped;
  _Atomic uintptr_t start, end; /* of our own mapping */
};

static tn_cut_guard *_Atomic guards;
static struct sigaction hosts;

static bool find_own_mapping(uintptr_t address, tn_mapped_range *found) {
  for (const tn_cut_guard *guard = guards; guard; guard = guard->next) {
    *found = (tn_mapped_range){guard->start, guard->end, guard->inode};
    if (found->start <= address && address < found->end) {
      return true;
    }
  }
  return false;
}

static bool mend(uintptr_t address) {
  static _Atomic uintptr_t mended[2];
  tn_mapped_range around;
  if (!tn__mapping_at(address, &around) && !find_own_mapping(address, &around)) {
    return false;
  }
  if (!around.inode) {
    return mended[0] <= address && address < mended[1]; /* by another thread, just now */
  }
  bool guarded = false;
  for (tn_cut_guard *guard = guards; guard; guard = guard->next) {
    if (guard->inode == around.inode) {
      guard->tripped = guarded = true;
    }
  }
  if (guarded) {
    mended[0] = around.start;
    mended[1] = around.end;
  }
  /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
  return guarded &&
         mmap((void *)around.start, around.end - around.start, PROT_READ | PROT_WRITE,
              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0) != MAP_FAILED;
}

static bool is_bad_address(int code) {
#ifdef __APPLE__ /* which on ARM64 calls every such fault a matter of alignment */
  return code == BUS_ADRERR || code == BUS_ADRALN;
#else
  return code == BUS_ADRERR;
#endif
}

static void on_fault(int signal, siginfo_t *info, void *context) {
  int saved = errno;
  bool ours = is_bad_address(info->si_code) && mend((uintptr_t)info->si_addr);
  errno = saved;
  if (ours || (hosts.sa_handler == SIG_IGN && info->si_code <= 0)) {
    return;
  }
  bool unhandled = hosts.sa_handler == SIG_DFL || hosts.sa_handler == SIG_IGN;
  if (unhandled || (hosts.sa_flags & SA_RESETHAND)) {
    sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
  }
  if (unhandled) {
    raise(signal);
  } else if (hosts.sa_flags & SA_SIGINFO) {
    hosts.sa_sigaction(signal, info, context);
  } else {
    hosts.sa_handler(signal);
  }
}

static void install(void) {
  sigaction(SIGBUS, NULL, &hosts);
  struct sigaction ours = {.sa_sigaction = on_fault,
                           .sa_mask = hosts.sa_mask,
                           .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
  sigaction(SIGBUS, &ours, NULL);
}

tn_cut_guard *tn__cut_guard_start(tn_file_stamp file) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, install);
  for (tn_cut_guard *guard = guards; guard; guard = guard->next) {
    if (!guard->inode &&
        atomic_compare_exchange_strong(&guard->inode, &(uint64_t){0}, file.inode)) {
      guard->tripped = false;
      return guard;
    }
  }
  tn_cut_guard *added = calloc(1, sizeof *added);
  if (added) {
    added->inode = file.inode;
    added->next = guards;
    while (!atomic_compare_exchange_weak(&guards, &added->next, added)) {
    }
  }
  return added;
}

void tn__cut_guard_cover(tn_cut_guard *guard, const void *mapping, size_t bytes) {
  if (guard && mapping) {
    guard->start = (uintptr_t)mapping;
    guard->end = (uintptr_t)mapping + bytes;
  }
}

bool tn__cut_guard_tripped(const tn_cut_guard *guard) { return guard && guard->tripped; }

void tn__cut_guard_end(tn_cut_guard *guard) {
  if (guard) {
    guard->end = 0;
    guard->inode = 0;
  }
}
