#include "engines/onnx/providers.h"

#include <stdio.h>
#include <string.h>

#define SUFFIX "ExecutionProvider"

typedef struct {
  char full[64]; /* "CUDAExecutionProvider" */
  char name[64]; /* "cuda" */
} provider;

static provider available[TN_ORT_MOST_PROVIDERS];
static size_t available_count;

/* Not by the host's locale, in which an I may have no dot. */
static void change_case(char *text, char from, char to) {
  for (; *text; text++) {
    if (*text >= from && *text < from + 26) {
      *text = (char)(*text - from + to);
    }
  }
}

static provider named(const char *text) {
  provider result;
  const char *suffix = strstr(text, SUFFIX);
  size_t length = suffix ? (size_t)(suffix - text) : strlen(text);
  snprintf(result.full, sizeof result.full, "%s", text);
  snprintf(result.name, sizeof result.name, "%.*s", (int)length, text);
  change_case(result.name, 'A', 'a');
  return result;
}

static const provider *find(const char *text) {
  provider wanted = named(text);
  for (size_t i = 0; i < available_count; i++) {
    if (strcmp(available[i].name, wanted.name) == 0) {
      return &available[i];
    }
  }
  return NULL;
}

static bool is_cpu(const char *text) { return strcmp(named(text).name, "cpu") == 0; }

tn_status tn__ort_providers_start(tn_library *library, tn_error *error) {
  char **names = NULL;
  int count = 0;
  ORT_TRY(error, GetAvailableProviders, &names, &count);
  available_count = library->delegate_count = 0;
  for (int i = 0; i < count && available_count < TN_ORT_MOST_PROVIDERS; i++) {
    provider *each = &available[available_count++];
    *each = named(names[i]);
    /* The makers' builds have "azure", which runs no operator. */
    if (!is_cpu(each->name) && strcmp(each->name, "azure") != 0) {
      library->delegates[library->delegate_count++] = each->name;
    }
  }
  tn__ort.ReleaseStatus(tn__ort.ReleaseAvailableProviders(names, count));
  return TN_OK;
}

/* Two providers have calls of their own, which differ only in their names. */
#define APPEND_WITH_OWN_OPTIONS(Name)                                                   \
  do {                                                                                  \
    Ort##Name##ProviderOptionsV2 *own = NULL;                                           \
    OrtStatus *failure = ORT(Create##Name##ProviderOptions, &own);                      \
    if (!failure) {                                                                     \
      failure = ORT(Update##Name##ProviderOptions, own, keys, values, count);           \
      if (!failure) {                                                                   \
        failure = ORT(SessionOptionsAppendExecutionProvider_##Name##_V2, options, own); \
      }                                                                                 \
      tn__ort.Release##Name##ProviderOptions(own);                                      \
    }                                                                                   \
    return failure;                                                                     \
  } while (0)

static OrtStatus *append(OrtSessionOptions *options, const provider *which, tn_ort_names keys,
                         tn_ort_names values, size_t count) {
  if (strcmp(which->name, "cuda") == 0) {
    APPEND_WITH_OWN_OPTIONS(CUDA);
  }
  if (strcmp(which->name, "tensorrt") == 0) {
    APPEND_WITH_OWN_OPTIONS(TensorRT);
  }
  provider spelled = *which;
  if (tn__ort_process.minor < 23) { /* these take only a short name, most of them in capitals */
    spelled.full[strlen(which->name)] = '\0';
    if (!strstr("coreml openvino vitisai webgpu", which->name)) {
      change_case(spelled.full, 'a', 'A');
    }
  }
  return ORT(SessionOptionsAppendExecutionProvider, options, spelled.full, keys, values, count);
}

static tn_status add(const tn_delegate *delegate, OrtSessionOptions *options,
                     tn_ort_providers *added, tn_error *error) {
  const provider *which = find(delegate->name);
  if (!which) {
    return tn__delegate_skipped(delegate, "this build of ONNX Runtime does not have it", error);
  }
  for (size_t i = 0; i < added->count; i++) {
    if (find(added->delegates[i]->name) == which) {
      return TN_OK;
    }
  }
  size_t count = delegate->setting_count;
  const char **keys = tn__alloc(count, 2 * sizeof *keys);
  if (!keys) {
    return tn__no_memory(error);
  }
  for (size_t i = 0; i < count; i++) {
    keys[i] = delegate->settings[i].key;
    keys[count + i] = delegate->settings[i].value;
  }
  OrtStatus *failure = append(options, which, keys, keys + count, count);
  tn__free(keys);
  if (failure) {
    tn_status status = tn__delegate_skipped(delegate, tn__ort.GetErrorMessage(failure), error);
    tn__ort.ReleaseStatus(failure);
    return status;
  }
  added->delegates[added->count++] = delegate;
  added->any_optional |= !delegate->required;
  return TN_OK;
}

tn_status tn__ort_providers_add(const tn_load_options *load, bool only_required,
                                OrtSessionOptions *options, tn_ort_providers *added,
                                tn_error *error) {
  *added = (tn_ort_providers){0};
  for (size_t i = 0; i < load->delegate_count; i++) {
    const tn_delegate *delegate = &load->delegates[i];
    if (!is_cpu(delegate->name) && (delegate->required || !only_required)) {
      TN_TRY(add(delegate, options, added, error));
    }
  }
  if (added->count && tn__ort.Session_GetEpGraphAssignmentInfo) {
    ORT_TRY(error, AddSessionConfigEntry, options, "session.record_ep_graph_assignment_info", "1");
  }
  return TN_OK;
}

static tn_status took_part(const OrtSession *session, const provider *which, bool *took,
                           tn_error *error) {
  *took = !tn__ort.Session_GetEpGraphAssignmentInfo; /* older versions do not say */
  const OrtEpAssignedSubgraph *const *parts = NULL;
  size_t count = 0;
  if (!*took) {
    ORT_TRY(error, Session_GetEpGraphAssignmentInfo, session, &parts, &count);
  }
  for (size_t i = 0; i < count && !*took; i++) {
    const char *name = "";
    ORT_TRY(error, EpAssignedSubgraph_GetEpName, parts[i], &name);
    *took = find(name) == which;
  }
  return TN_OK;
}

tn_status tn__ort_providers_report(const OrtSession *session, const tn_ort_providers *added,
                                   tn_description *description, tn_error *error) {
  description->delegates = tn__arena_alloc(&description->arena, added->count, sizeof(char *));
  if (description->arena.failed) {
    return tn__no_memory(error);
  }
  for (size_t i = 0; i < added->count; i++) {
    const provider *which = find(added->delegates[i]->name);
    bool took = false;
    TN_TRY(took_part(session, which, &took, error));
    if (took) {
      description->delegates[description->delegate_count++] = which->name;
    } else {
      TN_TRY(tn__delegate_skipped(added->delegates[i], "it can run no part of this model", error));
    }
  }
  return TN_OK;
}
