#include "engines/remote/preparer.h"

#include <stdio.h>

#include "engines/remote/worker.h"

enum { PATIENCE_MS = 5000 /* for it to read on */, CHECK_MS = 1000 };

tn_status tn__preparer_start(tn_child *child, tn_error *error) {
  return tn__worker_launch(child, TN_PREPARER_GREETING, true, error);
}

/* A failure shows as a missing answer. */
static void send_all(const tn_child *child, tn_writer *out, tn_shared descriptor) {
  bool good = tn__wire_end(out);
  for (size_t done = 0; good && done < out->length;) {
    ptrdiff_t sent = tn__socket_send(child->control, out->data + done, out->length - done,
                                     done ? TN_NO_SHARED : descriptor, false);
    done += sent > 0 ? (size_t)sent : 0;
    good = sent > 0 || (sent == 0 && tn__child_poll(child, true, PATIENCE_MS) == TN_CONTROL_READY);
  }
  tn__free(out->data);
}

void tn__preparer_add(tn_child *child, const void *recipe, size_t bytes, const tn_file *range,
                      bool asked) {
  tn_writer out = {0};
  tn__wire_begin(&out, TN_SAY_PREPARE);
  tn__put_number(&out, asked);
  tn__put_engine_folders(&out);
  tn__put_bytes(&out, recipe, bytes);
  tn__put_number(&out, range->start);
  tn__put_number(&out, range->bytes);
  send_all(child, &out, range->bytes ? range->native : TN_NO_SHARED);
}

void tn__preparer_begin(tn_child *child) {
  const uint64_t quit[] = {TN_SAY_QUIT, 0};
  tn__child_poll(child, true, PATIENCE_MS);
  tn__socket_send(child->control, quit, sizeof quit, TN_NO_SHARED, false);
}

tn_status tn__preparer_await(tn_child *child, char entry[TN_ENTRY_NAME_MAX], tn_error *error) {
  tn_inbox inbox = {0};
  tn_status ending = TN_OK;
  uint64_t kind = 0;
  tn_reader results;
  /* The socket's end alone would not do, as a copy of this process may hold it open. */
  for (bool alive = true; ending == TN_OK && !tn__inbox_next(&inbox, &kind, &results);) {
    char printed[4096];
    ending = alive ? TN_OK : TN_CRASHED;
    alive = tn__child_detached_is_alive(child);
    if (tn__child_poll(child, false, CHECK_MS) & TN_SIDE_READY) {
      tn__socket_receive(child->side, printed, sizeof printed, NULL, false);
    }
    ending = ending == TN_OK ? tn__inbox_fill(&inbox, child->control, false) : ending;
  }
  tn__child_poll(child, false, CHECK_MS); /* for its end, by which it has let go of the cache */
  tn__child_end_detached(child, ending != TN_NO_MEMORY);
  tn_status status = kind == TN_SAY_DONE
                         ? tn__get_status(&results, error)
                         : tn__fail(error, TN_CRASHED, "The process that prepared the model died.");
  if (status == TN_OK) {
    snprintf(entry, TN_ENTRY_NAME_MAX, "%s", tn__get_text(&results));
  }
  tn__inbox_free(&inbox);
  return status;
}

void tn__preparer_leave(tn_child *child) { tn__child_end_detached(child, false); }
