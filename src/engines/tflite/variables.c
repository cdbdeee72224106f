#include "engines/tflite/variables.h"

#include <string.h>

struct tn_saved_variable {
  tn_saved_variable *next;
  const tfl_context *context;
  size_t index;
  size_t bytes;
  char data[];
};

tn_status tn__variables_save(const tn_inspector *inspector, tn_saved_variable **saved,
                             tn_error *error) {
  for (size_t i = 0; i < inspector->context_count; i++) {
    const tfl_context *context = inspector->contexts[i];
    for (size_t index = 0; index < context->tensor_count; index++) {
      const tfl_tensor *tensor = &context->tensors[index];
      if (!tensor->is_variable || !tensor->data) {
        continue;
      }
      tn_saved_variable *variable = tn__alloc_dirty(sizeof *variable + tensor->bytes);
      if (!variable) {
        tn__variables_free(saved);
        return tn__no_memory(error);
      }
      *variable = (tn_saved_variable){*saved, context, index, tensor->bytes};
      memcpy(variable->data, tensor->data, tensor->bytes);
      *saved = variable;
    }
  }
  return TN_OK;
}

tn_status tn__variables_restore(const tn_saved_variable *saved, tn_error *error) {
  for (const tn_saved_variable *each = saved; each; each = each->next) {
    const tfl_tensor *tensor = &each->context->tensors[each->index];
    if (!tensor->data || tensor->bytes != each->bytes) {
      return tn__fail(error, TN_STATEFUL,
                      "These inputs' shapes would change the size of the model's state, and so "
                      "erase it. Reset the model first, or keep to the shapes of its last run.");
    }
  }
  for (; saved; saved = saved->next) {
    memcpy(saved->context->tensors[saved->index].data, saved->data, saved->bytes);
  }
  return TN_OK;
}

void tn__variables_free(tn_saved_variable **saved) {
  while (*saved) {
    tn_saved_variable *next = (*saved)->next;
    tn__free(*saved);
    *saved = next;
  }
}
