#include "os/cut_files.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Reused and never freed, so that the handler can walk them with no lock. */
struct tn_cut_guard {
  struct tn_cut_guard *next;
  _Atomic uint64_t inode; /* zero while it is unused */
  _Atomic bool tripped;
};

static tn_cut_guard *_Atomic guards;
static struct sigaction hosts;

typedef struct {
  uintptr_t start, end;
  uint64_t inode;
} mapping;

/* A line is "START-END MODE OFFSET DEVICE INODE PATH". Its device may not be the one that a stamp
 * has, as in a container, so only the inode counts. */
static bool find_mapping(uintptr_t address, mapping *found) {
  enum { START, END, INODE = 5 };
  uint64_t fields[INODE + 1] = {0};
  size_t field = 0;
  char text[512];
  int maps = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
  *found = (mapping){0};
  for (ssize_t length; !found->end && (length = read(maps, text, sizeof text)) > 0;) {
    for (const char *at = text; at < text + length && !found->end; at++) {
      if (*at == '\n') {
        if (fields[START] <= address && address < fields[END]) {
          *found = (mapping){fields[START], fields[END], fields[INODE]};
        }
        fields[START] = fields[END] = fields[INODE] = field = 0;
      } else if (*at == ' ' || (*at == '-' && field == START)) {
        field++;
      } else if (field <= INODE) {
        fields[field] = fields[field] * (field == INODE ? 10 : 16) +
                        (uint64_t)(*at <= '9' ? *at - '0' : *at - 'a' + 10);
      }
    }
  }
  close(maps);
  return found->end;
}

static bool mend(uintptr_t address) {
  static _Atomic uintptr_t mended[2];
  mapping around;
  if (!find_mapping(address, &around)) {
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

static void on_fault(int signal, siginfo_t *info, void *context) {
  int saved = errno;
  bool ours = info->si_code == BUS_ADRERR && mend((uintptr_t)info->si_addr);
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

bool tn__cut_guard_tripped(const tn_cut_guard *guard) { return guard && guard->tripped; }

void tn__cut_guard_end(tn_cut_guard *guard) {
  if (guard) {
    guard->inode = 0;
  }
}
