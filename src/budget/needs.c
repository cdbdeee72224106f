#include "budget/needs.h"

static uint64_t larger(uint64_t first, uint64_t second) { return first > second ? first : second; }
static uint64_t smaller(uint64_t first, uint64_t second) { return first < second ? first : second; }

static size_t class_of(uint64_t input_bytes) {
  return smaller(63 - (size_t)__builtin_clzll(input_bytes | 1), TN_INPUT_CLASSES - 1);
}

void tn__needs_note_load(tn_needs *needs, uint64_t weights, uint64_t peak, bool asks_first) {
  needs->asks_first = asks_first;
  needs->weights = weights;
  needs->loading = larger(larger(peak, weights), 1);
}

void tn__needs_note_run(tn_needs *needs, uint64_t input_bytes, uint64_t weights, uint64_t own) {
  _Atomic uint32_t *kept = &needs->runs[class_of(input_bytes)];
  uint32_t before = *kept;
  /* It falls slowly, since the runs of one class differ. */
  uint32_t now = (uint32_t)smaller(larger(own / 1024 + 1, before - before / 8), UINT32_MAX);
  if (now != before) {
    *kept = now;
  }
  if (weights != needs->weights) {
    needs->weights = weights;
  }
}

tn_need tn__need_to_load(const tn_needs *needs, uint64_t file_bytes) {
  enum { MOST_FOR_A_GRAPH = 24 << 20 };
  uint64_t weights = needs->weights;
  uint64_t peak = needs->loading;
  /* Engines hold the file and the weights in a form of their own. A graph is far larger parsed. */
  uint64_t guess = 2 * file_bytes + smaller(6 * file_bytes, MOST_FOR_A_GRAPH);
  return peak ? (tn_need){.weights = weights, .own = peak - smaller(weights, peak)}
              : (tn_need){.own = guess, .first_load = true};
}

tn_need tn__need_to_run(const tn_needs *needs, uint64_t input_bytes, bool loads_first) {
  tn_need need = {.weights = needs->weights};
  /* A larger input is taken to need what a smaller did, and the engine asks for the rest. */
  for (size_t above = class_of(input_bytes) + 1; above > 0 && !need.own; above--) {
    need.own = (uint64_t)needs->runs[above - 1] * 1024;
  }
  /* A first run often unpacks weights, and always takes scratch. */
  need.first_run = !need.own;
  if (need.first_run && !needs->asks_first) {
    need.own = larger(need.weights / 4, smaller(2 * need.weights, tn__ledger_budget() / 3));
  }
  need.own = loads_first ? larger(need.own, tn__need_to_load(needs, 0).own) : need.own;
  return need;
}

uint64_t tn__need_to_prepare(const tn_needs *needs) {
  enum { ENGINE_TABLES = 8 << 20 };
  /* A load, and a form of its weights to write. On a .tflite that comes to two more copies. */
  return needs->loading + 2 * needs->weights + ENGINE_TABLES;
}
