#include "packages.h"

#include <errno.h>
#include <fnmatch.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "archive.h"
#include "child.h"
#include "files.h"
#include "print.h"

/* How the makers' files are named for one system. */
typedef struct {
  const char *system, *machine;
  const char *onnx_tag, *tag; /* of ONNX Runtime's wheel, and of the others */
  const char *tensorflow, *tensorflow_wheel;
  const char *in_npm;
  bool runs_litert;
} platform;

/* clang-format off */
static const platform platforms[] = {
  {"Linux", "x86_64", "manylinux_2_28_x86_64", "manylinux_2_27_x86_64",
   "tensorflow-cpu==2.22.1", "tensorflow_cpu-2.22.1-cp311-cp311", "package/bin/*/linux/x64/lib*.so*", true},
  {"Linux", "aarch64", "manylinux_2_28_aarch64", "manylinux_2_27_aarch64",
   "tensorflow==2.22.1", "tensorflow-2.22.1-cp311-cp311", "package/bin/*/linux/arm64/lib*.so*", true},
  {"Darwin", "arm64", "macosx_14_0_arm64", "macosx_12_0_arm64",
   "tensorflow==2.22.1", "tensorflow-2.22.1-cp311-cp311", "package/bin/*/darwin/arm64/libonnxruntime.1.dylib", false}};
/* clang-format on */

static const platform *this_platform(tn_error *error) {
  struct utsname system = {0};
  uname(&system);
  for (const platform *one = platforms; one < platforms + COUNT(platforms); one++) {
    if (!strcmp(one->system, system.sysname) && !strcmp(one->machine, system.machine)) {
      return one;
    }
  }
  set_message(error,
              "Engines can be installed on Linux for x86-64 and ARM64, and on macOS for ARM64, not "
              "on %s for %s.",
              system.sysname, system.machine);
  return NULL;
}

bool package_for(const char *engine, package *found, tn_error *error) {
  const platform *here = this_platform(error);
  if (!here) {
    return false;
  }
  if (!here->runs_litert && !strcmp(engine, "litert")) {
    return fail(error, "tenure cannot use LiteRT here. Install tflite, which runs the same files.");
  }
  const package packages[] = {
      {"onnx",
       "onnxruntime==1.32.0",
       "onnxruntime-node@1.31.1",
       "onnxruntime-1.32.0-cp311-cp311",
       here->onnx_tag,
       {"onnxruntime/capi/lib*.so*", "onnxruntime/capi/lib*.dylib", "onnxruntime/LICENSE",
        "onnxruntime/ThirdPartyNotices.txt", "onnxruntime/Privacy.md", here->in_npm}},
      {"tflite",
       "litert-lm-api==0.18.1",
       NULL,
       "litert_lm_api-0.18.1-py3-none",
       here->tag,
       {"litert_lm/lib*.so", "litert_lm/lib*.dylib"}},
      {"litert",
       "ai-edge-litert==2.4.1",
       NULL,
       "ai_edge_litert-2.4.1-cp311-cp311",
       here->tag,
       {"ai_edge_litert/libLiteRt.so"}},
      {"tensorflow",
       here->tensorflow,
       NULL,
       here->tensorflow_wheel,
       here->tag,
       {"tensorflow/lib*.so.2", "tensorflow/lib*.2.dylib", "tensorflow/THIRD_PARTY_NOTICES.txt"}}};
  for (size_t i = 0; i < COUNT(packages); i++) {
    if (!strcmp(packages[i].engine, engine)) {
      *found = packages[i];
      return true;
    }
  }
  return fail(error, "No package is known for the engine \"%s\".", engine);
}

/* Each is followed by its own arguments. */
static const char *const pips[][4] = {{"pip3"}, {"pip"}, {"python3", "-m", "pip"}};
static const char *const npm[] = {"npm", NULL};

static bool call(const char *const *client, const char *const *arguments, int output, int errors) {
  const char *line[24] = {0};
  size_t count = 0;
  for (; *client; client++) {
    line[count++] = *client;
  }
  for (; *arguments; arguments++) {
    line[count++] = *arguments;
  }
  return child_wait(child_start(line, STDIN_FILENO, output, errors));
}

static bool works(const char *const *client) {
  return call(client, (const char *[]){"--version", NULL}, NOWHERE, NOWHERE);
}

static const char *const *find_pip(void) {
  for (size_t i = 0; i < COUNT(pips); i++) {
    if (works(pips[i])) {
      return pips[i];
    }
  }
  return NULL;
}

static bool fetched(bool ok, const char *client, const char *source, tn_error *error) {
  return ok || fail(error, "%s could not download %s; its own words are above.", client, source);
}

static bool by_pip(const char *const *pip, const char *source, const char *folder,
                   tn_error *error) {
  setenv("PIP_ROOT_USER_ACTION", "ignore", 1); /* nothing goes into the system */
  /* The libraries do not use Python, so any pip may take the wheel made for one version. */
  const char *arguments[] = {"install",
                             "--no-deps",
                             "--no-user",
                             "--no-compile",
                             "--only-binary=:all:",
                             "--python-version=3.11",
                             "--prefix=", /* whatever pip's own settings say */
                             "--root=/",
                             "--target",
                             folder,
                             source,
                             NULL};
  return fetched(call(pip, arguments, STDERR_FILENO, STDERR_FILENO), "pip", source, error);
}

static bool by_npm(const char *source, const char *folder, tn_error *error) {
  const char *arguments[] = {"pack",
                             "--ignore-scripts",
                             "--loglevel=warn",
                             "--no-update-notifier",
                             "--pack-destination",
                             folder,
                             source,
                             NULL};
  char *tarball = call(npm, arguments, NOWHERE, STDERR_FILENO) ? find_file(folder, "*.tgz") : NULL;
  bool ok = fetched(tarball, "npm", source, error) && archive_unpack(tarball, folder, error);
  free(tarball);
  return ok;
}

bool package_download(const package *wanted, const char *folder, const char **source,
                      tn_error *error) {
  const char *const *pip = find_pip();
  if (!pip && !(wanted->npm && works(npm))) {
    return fail(error,
                "Installing %s needs %s on the PATH; on Debian and Ubuntu, `apt install "
                "python3-pip` gets pip. Or download the wheel of %s from PyPI, and add `--from "
                "%s-%s.whl`.",
                wanted->engine, wanted->npm ? "pip or npm" : "pip", wanted->pip, wanted->wheel,
                wanted->wheel_platform);
  }
  *source = pip ? wanted->pip : wanted->npm;
  note("Downloading %s with %s", *source, pip ? "pip" : "npm");
  return pip ? by_pip(pip, *source, folder, error) : by_npm(*source, folder, error);
}

/* Some packages have no licence file, and only name their licence in METADATA or package.json. */
static const char *const licences[] = {"*.dist-info/METADATA",
                                       "*.dist-info/LICENSE*",
                                       "*.dist-info/licenses/*",
                                       "package/package.json",
                                       "package/LICENSE*",
                                       "package/ThirdPartyNotices*",
                                       NULL};

static bool matches(const char *const *patterns, const char *path) {
  while (*patterns && fnmatch(*patterns, path, FNM_PATHNAME) != 0) {
    patterns++;
  }
  return *patterns;
}

bool package_keep(const package *wanted, const char *unpacked, const char *folder,
                  tn_error *error) {
  /* No link is followed, so nothing outside the package can be moved. */
  FTS *tree = fts_open((char *[]){(char *)unpacked, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
  if (!tree) {
    return fail(error, "Cannot open \"%s\": %s.", unpacked, strerror(errno));
  }
  bool ok = true;
  for (const FTSENT *entry; ok && (entry = fts_read(tree));) {
    const char *inside = entry->fts_info == FTS_F ? entry->fts_path + strlen(unpacked) + 1 : "";
    if (matches(wanted->files, inside) || matches(licences, inside)) {
      char *kept = formatted("%s/%s", folder, entry->fts_name);
      ok = (rename(entry->fts_path, kept) == 0 && chmod(kept, 0644) == 0) ||
           fail(error, "Cannot create \"%s\": %s.", kept, strerror(errno));
      free(kept);
    }
  }
  fts_close(tree);
  return ok;
}
