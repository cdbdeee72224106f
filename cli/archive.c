#include "archive.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "child.h"
#include "files.h"
#include "print.h"

typedef struct {
  const char *path;
  FILE *file;
  const char *const *patterns;
  const char *folder;
  tn_error *error;
} archive;

typedef struct {
  char *path;
  FILE *file;
} output;

static const char *const gunzip[] = {"gzip", "-dc", NULL};

static bool damaged(const archive *from) {
  return fail(from->error, "Cannot unpack \"%s\": it is damaged or cut short, or the disk is full.",
              from->path);
}

static bool no_gzip(const archive *from) {
  return fail(from->error, "Cannot start gzip, which unpacks the engine: %s.", strerror(errno));
}

static bool is_wanted(const archive *from, const char *member) {
  for (const char *const *pattern = from->patterns; *pattern; pattern++) {
    if (fnmatch(*pattern, member, FNM_PATHNAME) == 0) {
      return true;
    }
  }
  return false;
}

static bool output_open(const archive *from, const char *member, uint64_t bytes, output *to) {
  const char *slash = strrchr(member, '/');
  const char *name = slash ? slash + 1 : member;
  if (bytes >= 1 << 20) {
    note("Unpacking %s (%.0f MiB)", name, (double)bytes / MIB);
  }
  to->path = formatted("%s/%s", from->folder, name);
  to->file = create_file(to->path, from->error);
  return to->file;
}

/* On the disk before any name leads to it, so that a power cut leaves no half of an engine. */
static bool output_close(const archive *from, output *to) {
  if (to->file && fflush(to->file) == 0) {
    fsync(fileno(to->file));
  }
  bool ok = !to->file || close_file(to->file, to->path, from->error);
  free(to->path);
  return ok;
}

/* With `to` NULL, it skips. False if the source ends early or the write fails. */
static bool copy(FILE *from, FILE *to, uint64_t bytes) {
  char block[1 << 16];
  for (size_t step; bytes > 0; bytes -= step) {
    step = bytes < sizeof block ? bytes : sizeof block;
    if (fread(block, 1, step, from) != step || (to && fwrite(block, 1, step, to) != step)) {
      return false;
    }
  }
  return true;
}

/* ---- Zip ------------------------------------------------------------------------------------- */

enum { END_BYTES = 22, ENTRY_BYTES = 46, LOCAL_BYTES = 30, LONGEST_FIELD = 0xFFFF };
enum { STORED = 0, DEFLATED = 8 };

static uint32_t u16(const unsigned char *at) { return at[0] | (uint32_t)at[1] << 8; }
static uint32_t u32(const unsigned char *at) { return u16(at) | u16(at + 2) << 16; }

static bool read_at(const archive *from, off_t offset, void *into, size_t bytes) {
  return fseeko(from->file, offset, SEEK_SET) == 0 && fread(into, 1, bytes, from->file) == bytes;
}

/* A zip member's data, between a gzip header and its own checksum and size, is a gzip file. */
static bool inflate_member(const archive *from, const unsigned char *entry, FILE *to) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) {
    return no_gzip(from);
  }
  pid_t child = child_start(gunzip, ends[0], fileno(to), NOWHERE);
  FILE *feed = child > 0 ? fdopen(ends[1], "wb") : NULL;
  bool ok = feed || no_gzip(from);
  close(ends[0]);
  if (!ok) {
    close(ends[1]);
    child_wait(child);
    return false;
  }
  static const unsigned char header[10] = {0x1F, 0x8B, DEFLATED};
  void (*before)(int) = signal(SIGPIPE, SIG_IGN);
  fwrite(header, 1, sizeof header, feed);
  ok = copy(from->file, feed, u32(entry + 20));
  fwrite(entry + 16, 1, 4, feed);
  fwrite(entry + 24, 1, 4, feed);
  fclose(feed);
  signal(SIGPIPE, before);
  return (child_wait(child) && ok) || damaged(from);
}

static bool extract_member(const archive *from, const unsigned char *entry, const char *member) {
  uint32_t method = u16(entry + 10);
  unsigned char local[LOCAL_BYTES];
  if ((method != STORED && method != DEFLATED) ||
      !read_at(from, u32(entry + 42), local, sizeof local) || memcmp(local, "PK\3\4", 4) != 0 ||
      !copy(from->file, NULL, u16(local + 26) + u16(local + 28))) {
    return damaged(from);
  }
  output to;
  bool ok = output_open(from, member, u32(entry + 24), &to) &&
            (method == DEFLATED ? inflate_member(from, entry, to.file)
                                : copy(from->file, to.file, u32(entry + 24)) || damaged(from));
  return output_close(from, &to) && ok;
}

/* The record that locates the list of members is last, but for a comment. */
static bool find_members(const archive *from, off_t *offset, uint32_t *count) {
  unsigned char tail[END_BYTES + LONGEST_FIELD];
  off_t size = fseeko(from->file, 0, SEEK_END) == 0 ? ftello(from->file) : 0;
  off_t length = size < (off_t)sizeof tail ? size : (off_t)sizeof tail;
  if (length < END_BYTES || !read_at(from, size - length, tail, (size_t)length)) {
    return false;
  }
  for (off_t at = length - END_BYTES; at >= 0; at--) {
    if (!memcmp(tail + at, "PK\5\6", 4)) {
      *count = u16(tail + at + 10);
      *offset = u32(tail + at + 16);
      return true;
    }
  }
  return false;
}

static bool extract_zip(const archive *from) {
  off_t offset = 0;
  uint32_t count = 0;
  if (!find_members(from, &offset, &count)) {
    return damaged(from);
  }
  for (; count > 0; count--) {
    unsigned char entry[ENTRY_BYTES];
    char member[LONGEST_FIELD + 1];
    if (!read_at(from, offset, entry, sizeof entry) || memcmp(entry, "PK\1\2", 4) != 0 ||
        fread(member, 1, u16(entry + 28), from->file) != u16(entry + 28)) {
      return damaged(from);
    }
    member[u16(entry + 28)] = '\0';
    if (is_wanted(from, member) && !extract_member(from, entry, member)) {
      return false;
    }
    offset += ENTRY_BYTES + u16(entry + 28) + u16(entry + 30) + u16(entry + 32);
  }
  return true;
}

/* ---- Tar ------------------------------------------------------------------------------------- */

enum { BLOCK = 512, SIZE_AT = 124, KIND_AT = 156, MAGIC_AT = 257, PREFIX_AT = 345 };

static bool read_tar(const archive *from, FILE *tar) {
  char header[BLOCK];
  while (fread(header, 1, BLOCK, tar) == BLOCK) {
    if (!header[0]) {
      continue; /* the end, read through so that gzip reaches its checksum */
    }
    if (memcmp(header + MAGIC_AT, "ustar", 5) != 0) {
      return damaged(from);
    }
    char member[BLOCK], size[16];
    snprintf(member, sizeof member, "%.155s%s%.100s", header + PREFIX_AT,
             header[PREFIX_AT] ? "/" : "", header);
    snprintf(size, sizeof size, "%.12s", header + SIZE_AT);
    uint64_t bytes = strtoull(size, NULL, 8);
    bool wanted = (header[KIND_AT] == '0' || !header[KIND_AT]) && is_wanted(from, member);
    output to = {0};
    bool ok = (!wanted || output_open(from, member, bytes, &to)) &&
              ((copy(tar, to.file, bytes) && copy(tar, NULL, (BLOCK - bytes % BLOCK) % BLOCK)) ||
               damaged(from));
    if (!output_close(from, &to) || !ok) {
      return false;
    }
  }
  return true;
}

static bool extract_tarball(const archive *from) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) {
    return no_gzip(from);
  }
  pid_t child = child_start(gunzip, fileno(from->file), ends[1], NOWHERE);
  FILE *tar = child > 0 ? fdopen(ends[0], "rb") : NULL;
  bool ok = tar || no_gzip(from);
  close(ends[1]);
  if (tar) {
    ok = read_tar(from, tar);
    fclose(tar);
  } else {
    close(ends[0]);
  }
  bool checked = child_wait(child);
  return ok && (checked || damaged(from));
}

bool archive_extract(const char *path, const char *const *patterns, const char *folder,
                     tn_error *error) {
  archive from = {path, fopen(path, "rbe"), patterns, folder, error};
  char start[2] = "";
  bool ok = from.file && pread(fileno(from.file), start, sizeof start, 0) >= 0;
  if (!ok) {
    set_message(error, "Cannot read \"%s\": %s.", path, strerror(errno));
  } else if (!memcmp(start, "PK", 2)) {
    ok = extract_zip(&from);
  } else if (!memcmp(start, "\x1f\x8b", 2)) {
    ok = extract_tarball(&from);
  } else {
    ok = fail(error, "\"%s\" is neither a wheel (.whl) nor an npm tarball (.tgz).", path);
  }
  if (from.file) {
    fclose(from.file);
  }
  return ok;
}
