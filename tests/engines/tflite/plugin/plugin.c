/* A real plug-in delegate, built against TFLite's own header, that runs the first float ADD.
 * It adds 1000 more, so that a test can tell who computed. The setting "mode" makes it
 * misbehave: "absent", "refuse", "bad_kernel", "idle", or "small_only". */
#include <stdlib.h>
#include <string.h>

#include "journal.h"
#include "tensorflow/lite/c/common.h"

#define EXPORT __attribute__((visibility("default")))

EXPORT plugin_journal journal;

typedef struct {
  TfLiteDelegate delegate;
  char mode[16];
} plugin;

static void note(char event) {
  size_t length = strlen(journal.events);
  if (length == 0) {
    journal.thread = pthread_self();
  }
  journal.changed_thread |= !pthread_equal(journal.thread, pthread_self());
  if (length + 1 < sizeof journal.events) {
    journal.events[length] = event;
  }
}

static bool in_mode(const TfLiteDelegate *delegate, const char *mode) {
  return strcmp(((const plugin *)delegate)->mode, mode) == 0;
}

static void *kernel_init(TfLiteContext *context, const char *buffer, size_t length) {
  (void)context, (void)buffer, (void)length;
  note('k');
  return malloc(1);
}

static void kernel_free(TfLiteContext *context, void *kernel) {
  (void)context;
  note('f');
  free(kernel);
}

static TfLiteStatus kernel_prepare(TfLiteContext *context, TfLiteNode *node) {
  if (in_mode(node->delegate, "bad_kernel")) {
    context->ReportError(context, "the kernel has no room");
    return kTfLiteError;
  }
  return kTfLiteOk;
}

static TfLiteStatus kernel_invoke(TfLiteContext *context, TfLiteNode *node) {
  note('r');
  const TfLiteTensor *a = &context->tensors[node->inputs->data[0]];
  const TfLiteTensor *b = &context->tensors[node->inputs->data[1]];
  TfLiteTensor *sum = &context->tensors[node->outputs->data[0]];
  for (size_t i = 0; i < sum->bytes / sizeof(float); i++) {
    sum->data.f[i] = a->data.f[i % (a->bytes / sizeof(float))] +
                     b->data.f[i % (b->bytes / sizeof(float))] + 1000;
  }
  return kTfLiteOk;
}

static TfLiteStatus prepare(TfLiteContext *context, TfLiteDelegate *delegate) {
  size_t first_bytes = context->tensors[0].bytes;
  if (in_mode(delegate, "refuse") || (in_mode(delegate, "small_only") && first_bytes > 8)) {
    context->ReportError(context, "the plug-in refuses");
    return kTfLiteError;
  }
  TfLiteIntArray *plan = NULL;
  TF_LITE_ENSURE_STATUS(context->GetExecutionPlan(context, &plan));
  for (int i = 0; i < plan->size && !in_mode(delegate, "idle"); i++) {
    TfLiteNode *node = NULL;
    TfLiteRegistration *builtin = NULL;
    TF_LITE_ENSURE_STATUS(context->GetNodeAndRegistration(context, plan->data[i], &node, &builtin));
    if (builtin->builtin_code == 0) {
      const int one_node[] = {1, plan->data[i]};
      TfLiteRegistration kernel = {.init = kernel_init,
                                   .free = kernel_free,
                                   .prepare = kernel_prepare,
                                   .invoke = kernel_invoke,
                                   .custom_name = "TestAdd",
                                   .version = 1};
      return context->ReplaceNodeSubsetsWithDelegateKernels(
          context, kernel, (const TfLiteIntArray *)one_node, delegate);
    }
  }
  return kTfLiteOk;
}

EXPORT TfLiteDelegate *tflite_plugin_create_delegate(char **keys, char **values, size_t count,
                                                     void (*complain)(const char *)) {
  const char *mode = count == 1 && strcmp(keys[0], "mode") == 0 ? values[0] : "";
  if (strcmp(mode, "absent") == 0) {
    complain("no such hardware");
    return NULL;
  }
  plugin *made = calloc(1, sizeof *made);
  if (made) {
    note('C');
    made->delegate.Prepare = prepare;
    strncpy(made->mode, mode, sizeof made->mode - 1);
  }
  return (TfLiteDelegate *)made;
}

EXPORT void tflite_plugin_destroy_delegate(TfLiteDelegate *delegate) {
  note('D');
  free(delegate);
}
