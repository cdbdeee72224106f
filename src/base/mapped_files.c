#include "base/mapped_files.h"

enum { BUCKETS = 256 };

typedef struct known_file {
  struct known_file *next; /* in its bucket */
  tn_mapped_file file;
  size_t users;
} known_file;

typedef struct tn_file_use {
  struct tn_file_use *next;
  known_file *known;
} file_use;

static tn_mutex lock = TN_MUTEX_INIT;
static known_file *buckets[BUCKETS];
static tn_mapped_files process;

static bool is_same(tn_mapped_file first, tn_mapped_file second) {
  return first.device == second.device && first.inode == second.inode &&
         first.start == second.start;
}

/* The link that leads to it, or else the end of its bucket. */
static known_file **place_of(tn_mapped_file file) {
  tn__assert_locked(&lock);
  known_file **link = &buckets[file.inode % BUCKETS];
  while (*link && !is_same((*link)->file, file)) {
    link = &(*link)->next;
  }
  return link;
}

static void grow(tn_mapped_files *files, uint64_t bytes) {
  uint64_t now = atomic_fetch_add(&files->bytes, bytes) + bytes;
  if (now > files->peak) {
    files->peak = now;
  }
}

static known_file *start_using(tn_mapped_file file) {
  tn__lock(&lock);
  known_file **link = place_of(file);
  known_file *known = *link;
  if (!known && (known = tn__alloc(1, sizeof *known))) {
    known->file = file;
    *link = known;
    grow(&process, file.bytes);
  }
  if (known) {
    known->users++;
  }
  tn__unlock(&lock);
  return known;
}

static void stop_using(known_file *known) {
  tn__lock(&lock);
  if (--known->users == 0) {
    *place_of(known->file) = known->next;
    process.bytes -= known->file.bytes;
    tn__free(known);
  }
  tn__unlock(&lock);
}

void tn__mapped_files_add(tn_mapped_files *files, tn_mapped_file file) {
  for (const file_use *use = files->uses; use; use = use->next) {
    if (is_same(use->known->file, file)) {
      return;
    }
  }
  file_use *use = tn__alloc(1, sizeof *use);
  if (!use || !(use->known = start_using(file))) {
    tn__free(use);
    return;
  }
  use->next = files->uses;
  files->uses = use;
  grow(files, file.bytes);
}

void tn__mapped_files_clear(tn_mapped_files *files) {
  for (file_use *use; (use = files->uses);) {
    files->uses = use->next;
    stop_using(use->known);
    tn__free(use);
  }
  files->bytes = 0;
}

const tn_mapped_file *tn__mapped_files_at(const tn_mapped_files *files, size_t index) {
  const file_use *use = files->uses;
  for (; use && index > 0; index--) {
    use = use->next;
  }
  return use ? &use->known->file : NULL;
}

const tn_mapped_files *tn__mapped_files_of_process(void) { return &process; }

void tn__mapped_files_after_fork(void) { tn__mutex_init(&lock); }
