#include "source/pin.h"

enum {
  BUCKETS = 1024,
  /* A process may have some 65,000 mappings. Past so many, a small file is copied instead. */
  MANY_PINS = 2048,
  SMALL_BYTES = 16 << 10
};

struct tn_pin {
  struct tn_pin *next;
  tn_file_stamp stamp;
  size_t holders;
  void *mapping; /* or else `copy` */
  uint8_t copy[];
};

static tn_mutex lock = TN_MUTEX_INIT;
static tn_pin *buckets[BUCKETS];
static size_t count;

static void lock_pins(void) { tn__lock(&lock); }
static void unlock_pins(void) { tn__unlock(&lock); }
static void reclaim_pins(void) { tn__mutex_init(&lock); }

__attribute__((constructor)) static void watch_for_forks(void) {
  tn__on_fork(lock_pins, unlock_pins, reclaim_pins);
}

static tn_pin *new_pin(tn_file *file, tn_file_stamp stamp) {
  bool copies = file->bytes == 0 || (file->bytes <= SMALL_BYTES && count >= MANY_PINS);
  tn_pin *pin = tn__alloc(1, sizeof *pin + (copies ? file->bytes : 0));
  if (pin && (copies ? tn__file_read_at(file, 0, pin->copy, file->bytes)
                     : (pin->mapping = tn__file_map(file, 0)) != NULL)) {
    pin->stamp = stamp;
    pin->next = buckets[stamp.inode % BUCKETS];
    buckets[stamp.inode % BUCKETS] = pin;
    count++;
    return pin;
  }
  tn__free(pin);
  return NULL;
}

void tn__pin_set(tn_pin **place, tn_file *file) {
  tn_file_stamp stamp = tn__file_stamp(file);
  stamp.bytes = file->bytes;
  lock_pins();
  tn_pin *pin = buckets[stamp.inode % BUCKETS];
  while (pin && !(tn__same_file(pin->stamp, stamp) && pin->stamp.bytes == stamp.bytes &&
                  pin->stamp.changed == stamp.changed)) {
    pin = pin->next;
  }
  if (!*place && (*place = pin ? pin : new_pin(file, stamp))) {
    (*place)->holders++;
  }
  unlock_pins();
}

void tn__pin_clear(tn_pin **place) {
  lock_pins();
  tn_pin *pin = *place;
  *place = NULL;
  bool last = pin && --pin->holders == 0;
  if (last) {
    tn_pin **at = &buckets[pin->stamp.inode % BUCKETS];
    while (*at != pin) {
      at = &(*at)->next;
    }
    *at = pin->next;
    count--;
  }
  unlock_pins();
  if (last) {
    tn__pages_unmap(pin->mapping, pin->stamp.bytes);
    tn__free(pin);
  }
}

bool tn__pin_copy(tn_pin *const *place, tn_file *copy) {
  lock_pins();
  tn_pin *pin = *place;
  if (pin) {
    pin->holders++;
  }
  unlock_pins();
  bool copied = pin && (pin->mapping ? tn__file_from_mapping(pin->mapping, pin->stamp.bytes, copy)
                                     : tn__file_from_bytes(pin->copy, pin->stamp.bytes, copy));
  tn__pin_clear(&pin);
  return copied;
}
