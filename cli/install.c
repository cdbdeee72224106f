/* `tenure engines install`: the engine is unpacked and started in a hidden folder, and only then
 * renamed into place. */
#include <stdlib.h>
#include <string.h>

#include "archive.h"
#include "commands.h"
#include "files.h"
#include "os/env.h"
#include "os/folder.h"
#include "packages.h"
#include "print.h"
#include "probe.h"
#include "system.h"

/* Says where the files came from, and marks the folder as one that may be replaced. */
#define RECEIPT "tenure-source.txt"

typedef struct {
  const options *given;
  package package;
  char root[TN_PATH_MAX]; /* holds a folder for each engine */
  char *target;           /* this engine's */
  char *work;
  char *source; /* the receipt's line, once the engine is in place */
} installation;

static char *read_receipt(const char *folder) {
  char *path = path_in(folder, RECEIPT);
  size_t length = 0;
  char *line = read_whole(path, "", &length, &(tn_error){0});
  free(path);
  if (line) {
    line[strcspn(line, "\n")] = '\0';
  }
  return line;
}

static bool write_receipt(const char *folder, const char *source, tn_error *error) {
  char *path = path_in(folder, RECEIPT);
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
         probe_engine(job->given, job->target, &(tn_error){0});
}

/* Not in this process, since Windows may refuse to move a library that is loaded. */
static bool starts(const installation *job, const char *source, const char *folder,
                   tn_error *error) {
  const package *wanted = &job->package;
  if (probe_engine(job->given, folder, error)) {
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

/* The old one gets a new name each time, since on Windows it stays for as long as it is in use. */
static bool put_in_place(const installation *job, const char *staged, tn_error *error) {
  char aside[TN_PATH_MAX], old[TN_PATH_MAX];
  if (job->source && !(tn__folder_make_temporary(job->work, aside) &&
                       tn__path_join(old, aside, "old") && tn__folder_rename(job->target, old))) {
    return fail(error,
                "Cannot replace \"%s\": %s. It is as it was. End the programs that use it and try "
                "again, or use another --dir.",
                job->target, tn__os_failure());
  }
  bool ok = tn__folder_rename(staged, job->target) ||
            fail(error, "Cannot create \"%s\": %s.", job->target, tn__os_failure());
  if (!ok && job->source) {
    tn__folder_rename(old, job->target);
  }
  return ok;
}

static bool fetch(const installation *job, const char *staged, const char **source,
                  tn_error *error) {
  char unpacked[TN_PATH_MAX];
  if (!make_scratch(job->work, unpacked)) {
    return fail(error, "Cannot make a folder to unpack in: %s.", tn__os_failure());
  }
  const char *from = job->given->from;
  *source = from ? tn__path_name(from) : NULL;
  bool ok = (from ? archive_unpack(from, unpacked, error)
                  : package_download(&job->package, unpacked, source, error)) &&
            package_keep(&job->package, unpacked, staged, error);
  tn__folder_remove(unpacked);
  return ok;
}

static bool fetch_and_replace(installation *job, tn_error *error) {
  char *staged = path_in(job->work, "new");
  const char *source = NULL;
  bool ok = make_folders(staged, error) && fetch(job, staged, &source, error) &&
            starts(job, source, staged, error) && write_receipt(staged, source, error) &&
            put_in_place(job, staged, error);
  if (ok) {
    free(job->source);
    job->source = formatted("%s", source);
  }
  free(staged);
  return ok;
}

static void report(const installation *job, bool changed) {
  const options *given = job->given;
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
  if (given->folder) {
    note("To use it, set %s to \"%s\".", variable, job->root);
  } else if (tn__env(variable)) {
    note("%s is set, and comes before this engine.", variable);
  }
}

static bool install_locked(installation *job, tn_error *error) {
  job->source = read_receipt(job->target);
  if (!job->source && !remove_empty_folder(job->target)) {
    return fail(error,
                "\"%s\" exists, and tenure did not install it. Move it, or use another --dir.",
                job->target);
  }
  tn__folder_remove(job->work); /* of an install that was killed */
  bool needed = job->given->from || !is_current(job);
  bool ok = !needed || fetch_and_replace(job, error);
  tn__folder_remove(job->work);
  if (ok) {
    report(job, needed);
  }
  return ok;
}

static bool make_root(const char *folder, char root[TN_PATH_MAX], tn_error *error) {
  char *cache = NULL;
  if (!folder && tn_engine_cache(&cache, error) != TN_OK) {
    return false;
  }
  folder = folder ? folder : cache;
  bool ok = make_folders(folder, error) &&
            (tn__path_resolve(folder, root) ||
             fail(error, "Cannot open \"%s\": %s.", folder, tn__os_failure()));
  tn_free(cache);
  return ok;
}

static char *hidden_path(const installation *job, const char *extension) {
  return formatted("%s%c.%s.%s", job->root, TN_PATH_SLASH, job->package.engine, extension);
}

static void say_waiting(void) { note("Waiting for another install of this engine"); }

bool command_install(const options *given, tn_error *error) {
  share_new_files(); /* an image is often built by one user and run by another */
  installation job = {.given = given};
  if (!package_for(given->install, &job.package, error) ||
      !make_root(given->folder, job.root, error)) {
    return false;
  }
  job.target = path_in(job.root, given->install);
  job.work = hidden_path(&job, "partial");
  char *lock_path = hidden_path(&job, "lock");
  intptr_t lock = 0;
  bool ok = install_lock(lock_path, say_waiting, &lock) ||
            fail(error, "Cannot write \"%s\": %s. Choose another folder with --dir.", lock_path,
                 tn__os_failure());
  if (ok) {
    ok = install_locked(&job, error);
    install_unlock(lock_path, lock);
  }
  free(lock_path);
  free(job.source);
  free(job.work);
  free(job.target);
  return ok;
}
