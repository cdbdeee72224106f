#include "source/pin.h"

#include "source/hash.h"

enum {
  BUCKETS = 1024,
  /* A process may have some 65,000 mappings. Past so many, a small file is copied instead. */
  MANY_PINS = 2048,
  SMALL_BYTES = 16 << 10,
  LARGEST_ON_DISK = 1 << 30
};

struct tn_pin {
  struct tn_pin *next;
  tn_file_stamp stamp;
  size_t references;
  /* One of these three. */
  void *mapping;
  tn_file on_disk; /* if it has bytes */
  uint8_t copy[];
};

static tn_mutex lock = TN_MUTEX_INIT;
static tn_pin *buckets[BUCKETS];
static _Atomic size_t count;

static void lock_pins(void) { tn__lock(&lock); }
static void unlock_pins(void) { tn__unlock(&lock); }
static void reclaim_pins(void) { tn__mutex_init(&lock); }

__attribute__((constructor)) static void watch_for_forks(void) {
  tn__on_fork(lock_pins, unlock_pins, reclaim_pins);
}

static bool keep(tn_pin *pin, const tn_file *file) {
  if (TN_MAPPING_IS_FREE) {
    return (pin->mapping = tn__file_map(file, 0)) != NULL;
  }
  if (file->bytes > LARGEST_ON_DISK || !tn__file_create_nameless(&pin->on_disk)) {
    return false;
  }
  bool whole = tn__copy_file(file, &pin->on_disk);
  if (!whole) {
    tn__file_close(&pin->on_disk);
  }
  return whole;
}

static tn_pin *new_pin(tn_file *file, tn_file_stamp stamp) {
  bool copies = file->bytes == 0 ||
                (file->bytes <= SMALL_BYTES && (count >= MANY_PINS || !TN_MAPPING_IS_FREE));
  tn_pin *pin = tn__alloc(1, sizeof *pin + (copies ? file->bytes : 0));
  if (pin && (copies ? tn__file_read_at(file, 0, pin->copy, file->bytes) : keep(pin, file))) {
    pin->stamp = stamp;
    return pin;
  }
  tn__free(pin);
  return NULL;
}

static void free_pin(tn_pin *pin) {
  tn__pages_unmap(pin->mapping, pin->stamp.bytes);
  if (pin->on_disk.bytes) {
    tn__file_close(&pin->on_disk);
  }
  tn__free(pin);
}

/* Fills an empty place with the pin that the file has, or else with `made`. Gives what is there. */
static tn_pin *share(tn_pin **place, tn_file_stamp stamp, tn_pin *made) {
  lock_pins();
  tn_pin **bucket = &buckets[stamp.inode % BUCKETS];
  tn_pin *pin = *bucket;
  while (pin && !(tn__same_file(pin->stamp, stamp) && pin->stamp.bytes == stamp.bytes &&
                  pin->stamp.changed == stamp.changed)) {
    pin = pin->next;
  }
  if (!*place && !pin && made) {
    made->next = *bucket;
    pin = *bucket = made;
    count++;
  }
  if (!*place && (*place = pin)) {
    pin->references++;
  }
  pin = *place;
  unlock_pins();
  return pin;
}

/* A copy can take seconds, and every dispose needs the lock. */
void tn__pin_set(tn_pin **place, tn_file *file) {
  tn_file_stamp stamp = tn__file_stamp(file);
  stamp.bytes = file->bytes;
  tn_pin *made = share(place, stamp, NULL) ? NULL : new_pin(file, stamp);
  if (made && share(place, stamp, made) != made) {
    free_pin(made);
  }
}

void tn__pin_clear(tn_pin **place) {
  lock_pins();
  tn_pin *pin = *place;
  *place = NULL;
  bool last = pin && --pin->references == 0;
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
    free_pin(pin);
  }
}

bool tn__pin_copy(tn_pin *const *place, tn_file *copy) {
  lock_pins();
  tn_pin *pin = *place;
  if (pin) {
    pin->references++;
  }
  unlock_pins();
  bool copied =
      pin && (pin->mapping         ? tn__file_from_mapping(pin->mapping, pin->stamp.bytes, copy)
              : pin->on_disk.bytes ? tn__file_duplicate(pin->on_disk.native, copy)
                                   : tn__file_from_bytes(pin->copy, pin->stamp.bytes, copy));
  tn__pin_clear(&pin);
  return copied;
}
