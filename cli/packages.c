#include "packages.h"

#include <stdlib.h>
#include <string.h>

#include "archive.h"
#include "files.h"
#include "os/env.h"
#include "os/file.h"
#include "print.h"
#include "system.h"

#define ONNX "1.32.0"
#define ONNX_IN_NPM "1.31.1"
#define TFLITE "0.18.1"
#define LITERT "2.4.1"
#define TENSORFLOW "2.22.1"

/* How the makers' files are named for one system. */
typedef struct platform {
  const char *name;
  const char *onnx_tag, *tag; /* of ONNX Runtime's wheel, and of the others */
  const char *in_npm;
  const char *getting_pip;
  bool runs_litert, runs_tensorflow;
  bool has_tensorflow_cpu; /* a smaller package, where the usual one is for GPUs too */
  bool unpacks_wheels;     /* rather than pip, which would pass the longest path that it may */
} platform;

#define FROM_APT "on Debian and Ubuntu, `apt install python3-pip` gets pip"
#define WITH_PYTHON "Python comes with pip"
static const platform platforms[] = {
    {"Linux for x86_64", "manylinux_2_28_x86_64", "manylinux_2_27_x86_64",
     "package/bin/*/linux/x64/lib*.so*", FROM_APT, .runs_litert = true, .runs_tensorflow = true,
     .has_tensorflow_cpu = true},
    {"Linux for aarch64", "manylinux_2_28_aarch64", "manylinux_2_27_aarch64",
     "package/bin/*/linux/arm64/lib*.so*", FROM_APT, .runs_litert = true, .runs_tensorflow = true},
    {"Darwin for arm64", "macosx_14_0_arm64", "macosx_12_0_arm64",
     "package/bin/*/darwin/arm64/libonnxruntime.1.dylib", WITH_PYTHON, .runs_tensorflow = true},
    {"Windows for x86_64", "win_amd64", "win_amd64", "package/bin/*/win32/x64/*.dll", WITH_PYTHON,
     .unpacks_wheels = true}};

static const platform *this_platform(tn_error *error) {
  char *name = system_name();
  const platform *found = NULL;
  for (size_t i = 0; i < COUNT(platforms); i++) {
    found = strcmp(platforms[i].name, name) ? found : &platforms[i];
  }
  if (!found) {
    set_message(error,
                "Engines can be installed on Linux for x86-64 and ARM64, on macOS for ARM64 and on "
                "Windows for x86-64, not on %s.",
                name);
  }
  free(name);
  return found;
}

bool package_for(const char *engine, package *found, tn_error *error) {
  const platform *here = this_platform(error);
  if (!here) {
    return false;
  }
  if (!here->runs_litert && !strcmp(engine, "litert")) {
    return fail(error, "tenure cannot use LiteRT here. Install tflite, which runs the same files.");
  }
  if (!here->runs_tensorflow && !strcmp(engine, "tensorflow")) {
    return fail(error,
                "TensorFlow's makers build it for Windows only as a part of Python. There, run "
                "`pip install tensorflow`. Elsewhere, convert the model to ONNX or .tflite.");
  }
  bool cpu = here->has_tensorflow_cpu;
  const package packages[] = {
      {"onnx",
       "onnxruntime==" ONNX,
       "onnxruntime-node@" ONNX_IN_NPM,
       "onnxruntime-" ONNX "-cp311-cp311",
       here->onnx_tag,
       {"onnxruntime/capi/lib*.so*", "onnxruntime/capi/lib*.dylib", "onnxruntime/capi/*.dll",
        "onnxruntime/LICENSE", "onnxruntime/ThirdPartyNotices.txt", "onnxruntime/Privacy.md",
        here->in_npm},
       here},
      {"tflite",
       "litert-lm-api==" TFLITE,
       NULL,
       "litert_lm_api-" TFLITE "-py3-none",
       here->tag,
       {"litert_lm/lib*.so", "litert_lm/lib*.dylib", "litert_lm/*.dll"},
       here},
      {"litert",
       "ai-edge-litert==" LITERT,
       NULL,
       "ai_edge_litert-" LITERT "-cp311-cp311",
       here->tag,
       {"ai_edge_litert/libLiteRt.so"},
       here},
      {"tensorflow",
       cpu ? "tensorflow-cpu==" TENSORFLOW : "tensorflow==" TENSORFLOW,
       NULL,
       cpu ? "tensorflow_cpu-" TENSORFLOW "-cp311-cp311" : "tensorflow-" TENSORFLOW "-cp311-cp311",
       here->tag,
       {"tensorflow/lib*.so.2", "tensorflow/lib*.2.dylib", "tensorflow/THIRD_PARTY_NOTICES.txt"},
       here}};
  for (size_t i = 0; i < COUNT(packages); i++) {
    if (!strcmp(packages[i].engine, engine)) {
      *found = packages[i];
      return true;
    }
  }
  return fail(error, "No package is known for the engine \"%s\".", engine);
}

static bool call(const char *const *client, const char *const *arguments, shown show) {
  const char *line[24] = {0};
  size_t count = 0;
  for (; *client; client++) {
    line[count++] = *client;
  }
  for (; *arguments; arguments++) {
    line[count++] = *arguments;
  }
  return run_program(line, show) == SUCCEEDED;
}

static bool works(const char *const *client) {
  return call(client, (const char *[]){"--version", NULL}, SHOW_NOTHING);
}

static const char *const *find_pip(void) {
  for (size_t i = 0; i < COUNT(pip_commands); i++) {
    if (works(pip_commands[i])) {
      return pip_commands[i];
    }
  }
  return NULL;
}

static bool fetched(bool ok, const char *client, const char *source, tn_error *error) {
  return ok || fail(error, "%s could not download %s; its own words are above.", client, source);
}

static bool unpack_download(const char *pattern, const char *client, const char *source,
                            const char *folder, tn_error *error) {
  char *archive = find_file(folder, pattern);
  bool ok = fetched(archive, client, source, error) && archive_unpack(archive, folder, error);
  free(archive);
  return ok;
}

/* For this platform, whichever the user's Python is for. */
static bool by_wheel(const char *const *pip, const package *wanted, const char *folder,
                     tn_error *error) {
  const char *arguments[] = {"download",
                             "--no-deps",
                             "--only-binary=:all:",
                             "--python-version=3.11",
                             "--platform",
                             wanted->wheel_platform,
                             "--dest",
                             folder,
                             wanted->pip,
                             NULL};
  return fetched(call(pip, arguments, SHOW_ALL), "pip", wanted->pip, error) &&
         unpack_download("*.whl", "pip", wanted->pip, folder, error);
}

static bool by_pip(const char *const *pip, const char *source, const char *folder,
                   tn_error *error) {
  tn__env_set("PIP_ROOT_USER_ACTION", "ignore"); /* nothing goes into the system */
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
  return fetched(call(pip, arguments, SHOW_ALL), "pip", source, error);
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
  return fetched(call(npm_command(), arguments, SHOW_ERRORS), "npm", source, error) &&
         unpack_download("*.tgz", "npm", source, folder, error);
}

bool package_download(const package *wanted, const char *folder, const char **source,
                      tn_error *error) {
  const char *const *pip = find_pip();
  if (!pip && !(wanted->npm && works(npm_command()))) {
    return fail(
        error,
        "Installing %s needs %s on the PATH; %s. Or download the wheel of %s from PyPI, and "
        "add `--from %s-%s.whl`.",
        wanted->engine, wanted->npm ? "pip or npm" : "pip", wanted->platform->getting_pip,
        wanted->pip, wanted->wheel, wanted->wheel_platform);
  }
  *source = pip ? wanted->pip : wanted->npm;
  note("Downloading %s with %s", *source, pip ? "pip" : "npm");
  if (!pip) {
    return by_npm(*source, folder, error);
  }
  return wanted->platform->unpacks_wheels ? by_wheel(pip, wanted, folder, error)
                                          : by_pip(pip, *source, folder, error);
}

/* Some packages have no licence file, and only name their licence in METADATA or package.json. */
static const char *const licences[] = {"*.dist-info/METADATA",
                                       "*.dist-info/LICENSE*",
                                       "*.dist-info/licenses/*",
                                       "package/package.json",
                                       "package/LICENSE*",
                                       "package/ThirdPartyNotices*",
                                       NULL};

typedef struct {
  const char *folder;
  tn_error *error;
  bool ok;
} keeping;

/* No link is followed, so nothing outside the package can be moved. */
static bool keep(void *context, const char *path) {
  keeping *job = context;
  char resolved[TN_PATH_MAX];
  if (tn__path_resolve(path, resolved) && !strcmp(path, resolved) &&
      tn__file_kind(path) == TN_FILE_REGULAR) {
    char *kept = path_in(job->folder, tn__path_name(path));
    job->ok = keep_file(path, kept) ||
              fail(job->error, "Cannot create \"%s\": %s.", kept, tn__os_failure());
    free(kept);
  }
  return job->ok;
}

static bool keep_all(const char *unpacked, const char *const *patterns, keeping *job) {
  for (; job->ok && *patterns; patterns++) {
    tn__glob(unpacked, *patterns, keep, job);
  }
  return job->ok;
}

bool package_keep(const package *wanted, const char *unpacked, const char *folder,
                  tn_error *error) {
  char resolved[TN_PATH_MAX];
  if (!tn__path_resolve(unpacked, resolved)) {
    return fail(error, "Cannot open \"%s\": %s.", unpacked, tn__os_failure());
  }
  keeping job = {folder, error, true};
  return keep_all(resolved, wanted->files, &job) && keep_all(resolved, licences, &job);
}
