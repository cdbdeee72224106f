/* The loader has no hook for that moment, but it runs the constructor of a library marked
 * DF_1_INITFIRST ahead of all others. So one is written in memory, with no code of its own: it
 * needs the real library, and names a function of ours as its constructor. */
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "os/glibc/early.h"
#include "os/pages.h"
#include "os/path.h"

extern const ElfW(Ehdr) __ehdr_start;

typedef struct {
  ElfW(Ehdr) header;
  ElfW(Phdr) segments[3];
  ElfW(Dyn) dynamic[8];
  ElfW(Sym) no_symbol;
  void (*constructor)(void);
  char texts[1 + TN_PATH_MAX];
} usher;

typedef struct {
  const char *path;
  int mode;
  void (*call)(const char *path);
  void *library;
} opening;

static _Thread_local opening *current;

/* The real library is opened in here, while the loader is still locked. After it, an exit() could
 * come between, and the loader would then run the library's constructors a second time. */
static void construct(void) {
  opening *job = current;
  job->call(job->path);
  job->library = dlopen(job->path, job->mode);
}

static bool write_usher(int file, const char *path) {
  usher made = {.header = {.e_type = ET_DYN,
                           .e_machine = __ehdr_start.e_machine,
                           .e_version = EV_CURRENT,
                           .e_flags = __ehdr_start.e_flags,
                           .e_phoff = offsetof(usher, segments),
                           .e_ehsize = sizeof made.header,
                           .e_phentsize = sizeof made.segments[0],
                           .e_phnum = TN_COUNT(made.segments)},
                .segments = {{.p_type = PT_LOAD,
                              .p_flags = PF_R | PF_W,
                              .p_filesz = sizeof made,
                              .p_memsz = sizeof made,
                              .p_align = tn__page_size()},
                             {.p_type = PT_DYNAMIC,
                              .p_flags = PF_R | PF_W,
                              .p_offset = offsetof(usher, dynamic),
                              .p_vaddr = offsetof(usher, dynamic),
                              .p_filesz = sizeof made.dynamic,
                              .p_memsz = sizeof made.dynamic},
                             /* Without this, every stack would be made executable. */
                             {.p_type = PT_GNU_STACK, .p_flags = PF_R | PF_W}},
                .dynamic = {{DT_NEEDED, {1}},
                            {DT_FLAGS_1, {DF_1_INITFIRST}},
                            {DT_INIT_ARRAY, {offsetof(usher, constructor)}},
                            {DT_INIT_ARRAYSZ, {sizeof made.constructor}},
                            {DT_SYMTAB, {offsetof(usher, no_symbol)}},
                            {DT_STRTAB, {offsetof(usher, texts)}},
                            {DT_STRSZ, {sizeof made.texts}}},
                .constructor = construct};
  memcpy(made.header.e_ident, __ehdr_start.e_ident, EI_NIDENT);
  struct rlimit limit; /* passing the limit on a file's size raises a fatal signal */
  return snprintf(made.texts + 1, TN_PATH_MAX, "%s", path) < TN_PATH_MAX &&
         getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur >= sizeof made &&
         write(file, &made, sizeof made) == sizeof made;
}

void *tn__open_early(const char *path, int mode, void (*call)(const char *path)) {
  int file = memfd_create("tenure", MFD_CLOEXEC);
  if (file < 0) {
    return NULL;
  }
  /* By number, since a debugger would take "self" for itself. */
  char self[16] = "";
  char name[64];
  opening job = {.path = path, .mode = mode, .call = call};
  if (readlink("/proc/self", self, sizeof self - 1) > 0 && write_usher(file, path)) {
    snprintf(name, sizeof name, "/proc/%s/fd/%d", self, file);
    current = &job;
    void *first = dlopen(name, mode);
    current = NULL;
    if (first && job.library) {
      dlclose(first);
    }
  }
  close(file);
  return job.library;
}
