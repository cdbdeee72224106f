/* `tenure engines install`: the engine is unpacked and started in a hidden folder, and only then
 * renamed into place. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "archive.h"
#include "commands.h"
#include "files.h"
#include "packages.h"
#include "print.h"

/* Says where the files came from, and marks the folder as one that may be replaced. */
#define RECEIPT "tenure-source.txt"

typedef struct {
  package package;
  char *root;   /* holds a folder for each engine */
  char *target; /* this engine's */
  char *work;
  char *source; /* the receipt's line, once the engine is in place */
} installation;

/* The holder removes the file, so a waiter checks that it locked the one that is still there. */
static int lock(const char *path, tn_error *error) {
  for (;;) {
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    bool locked = file >= 0 && flock(file, LOCK_EX | LOCK_NB) == 0;
    if (file >= 0 && !locked && errno == EWOULDBLOCK) {
      note("Waiting for another install of this engine");
      locked = flock(file, LOCK_EX) == 0;
    }
    struct stat held, named;
    if (!locked) {
      set_message(error, "Cannot write \"%s\": %s. Choose another folder with --dir.", path,
                  strerror(errno));
    } else if (fstat(file, &held) == 0 && stat(path, &named) == 0 && held.st_ino == named.st_ino) {
      return file;
    }
    if (file >= 0) {
      close(file);
    }
    if (!locked) {
      return -1;
    }
  }
}

static char *read_receipt(const char *folder) {
  char *path = formatted("%s/" RECEIPT, folder);
  size_t length = 0;
  char *line = read_whole(path, "", &length);
  free(path);
  if (line) {
    line[strcspn(line, "\n")] = '\0';
  }
  return line;
}

static bool write_receipt(const char *folder, const char *source, tn_error *error) {
  char *path = formatted("%s/" RECEIPT, folder);
  FILE *file = create_file(path, error);
  if (file) {
    fprintf(file, "%s\n", source);
  }
  bool ok = file && close_file(file, path, error);
  free(path);
  return ok;
}

static bool is_current(const installation *job) {
  const package *wanted = &job->package;
  return job->source &&
         (!strcmp(job->source, wanted->pip) ||
          (wanted->npm && !strcmp(job->source, wanted->npm))) &&
         tn_engine_start(wanted->engine, job->target, NULL, NULL) == TN_OK;
}

static bool starts(const package *wanted, const char *source, const char *folder, tn_error *error) {
  if (tn_engine_start(wanted->engine, folder, NULL, error) == TN_OK) {
    return true;
  }
  /* The first line's advice is to install it; the places that were tried say what is wrong. */
  const char *tried = strchr(error->message, '\n');
  return fail(error,
              "\"%s\" has no %s engine that starts here, so nothing was installed. That engine "
              "comes from %s.%s%s",
              source, wanted->engine, wanted->pip, tried ? "" : " ",
              tried ? tried : error->message);
}

static bool put_in_place(const installation *job, const char *staged, tn_error *error) {
  char *old = formatted("%s/old", job->work);
  bool moved = job->source && rename(job->target, old) == 0;
  bool ok = rename(staged, job->target) == 0 ||
            fail(error, "Cannot create \"%s\": %s.", job->target, strerror(errno));
  if (!ok && moved) {
    rename(old, job->target);
  }
  free(old);
  return ok;
}

static bool fetch_and_replace(installation *job, const char *from, tn_error *error) {
  char *staged = formatted("%s/new", job->work);
  char *unpacked = formatted("%s/package", job->work);
  const char *source = from && strrchr(from, '/') ? strrchr(from, '/') + 1 : from;
  setenv("TMPDIR", job->work, 1); /* pip unpacks there, and TensorFlow would fill a small /tmp */
  bool ok = make_folders(staged, error) && make_folders(unpacked, error) &&
            (from ? archive_unpack(from, unpacked, error)
                  : package_download(&job->package, unpacked, &source, error)) &&
            package_keep(&job->package, unpacked, staged, error) &&
            starts(&job->package, source, staged, error) && write_receipt(staged, source, error) &&
            put_in_place(job, staged, error);
  if (ok) {
    free(job->source);
    job->source = formatted("%s", source);
  }
  free(unpacked);
  free(staged);
  return ok;
}

static void report(const installation *job, const options *given, bool changed) {
  if (given->json) {
    printf("{\"engine\": \"%s\", \"folder\": ", job->package.engine);
    print_json_string(job->target);
    fputs(", \"source\": ", stdout);
    print_json_string(job->source);
    printf(", \"changed\": %s}\n", changed ? "true" : "false");
    return;
  }
  printf(changed ? "Installed %s (" : "Already installed: %s (", job->package.engine);
  print_text(job->source);
  fputs(") in ", stdout);
  print_text(job->target);
  putchar('\n');
  fflush(stdout);
  const char *variable = tn_engine_variable(job->package.engine);
  const char *override = getenv(variable);
  if (given->folder) {
    note("To use it, set %s to \"%s\".", variable, job->root);
  } else if (override && *override) {
    note("%s is set, and comes before this engine.", variable);
  }
}

static bool install_locked(installation *job, const options *given, tn_error *error) {
  job->source = read_receipt(job->target);
  if (!job->source && rmdir(job->target) != 0 && errno != ENOENT) {
    return fail(error,
                "\"%s\" exists, and tenure did not install it. Move it, or use another --dir.",
                job->target);
  }
  remove_tree(job->work); /* of an install that was killed */
  bool needed = given->from || !is_current(job);
  bool ok = !needed || fetch_and_replace(job, given->from, error);
  remove_tree(job->work);
  if (ok) {
    report(job, given, needed);
  }
  return ok;
}

static char *make_root(const char *folder, tn_error *error) {
  char *cache = NULL, *root = NULL;
  if (!folder && tn_engine_cache(&cache, error) != TN_OK) {
    return NULL;
  }
  folder = folder ? folder : cache;
  if (make_folders(folder, error) && !(root = realpath(folder, NULL))) {
    set_message(error, "Cannot open \"%s\": %s.", folder, strerror(errno));
  }
  tn_free(cache);
  return root;
}

bool command_install(const options *given, tn_error *error) {
  umask(022); /* an image is often built by one user and run by another */
  installation job = {0};
  if (!package_for(given->install, &job.package, error) ||
      !(job.root = make_root(given->folder, error))) {
    return false;
  }
  job.target = formatted("%s/%s", job.root, given->install);
  job.work = formatted("%s/.%s.partial", job.root, given->install);
  char *lock_path = formatted("%s/.%s.lock", job.root, given->install);
  int held = lock(lock_path, error);
  bool ok = held >= 0 && install_locked(&job, given, error);
  if (held >= 0) {
    unlink(lock_path);
    close(held);
  }
  free(lock_path);
  free(job.source);
  free(job.work);
  free(job.target);
  free(job.root);
  return ok;
}
