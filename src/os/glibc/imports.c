#include <link.h>
#include <string.h>
#include <sys/mman.h>

#include "os/glibc/imports.h"
#include "os/pages.h"
#include "os/path.h"

enum { MOST_LIBRARIES = 512 };

typedef struct {
  const tn_redirection *wanted;
  size_t wanted_count;
  bool found, changed;
  const char *names[MOST_LIBRARIES]; /* those found so far, of which `at` is being looked for */
  size_t count, at;
} walk;

typedef struct dl_phdr_info library;

static const ElfW(Phdr) * segment_of(const library *lib, uint32_t type) {
  for (size_t i = 0; i < lib->dlpi_phnum; i++) {
    if (lib->dlpi_phdr[i].p_type == type) {
      return &lib->dlpi_phdr[i];
    }
  }
  return NULL;
}

static uintptr_t value_of(const ElfW(Dyn) * entry, int64_t tag) {
  while (entry->d_tag != DT_NULL && entry->d_tag != tag) {
    entry++;
  }
  return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* The loader has made some of a library's addresses absolute already. */
static void *address_in(const library *lib, uintptr_t address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return (void *)(address < lib->dlpi_addr ? lib->dlpi_addr + address : address);
}

static bool store(const library *lib, uintptr_t offset, uintptr_t value) {
  _Atomic uintptr_t *slot = address_in(lib, lib->dlpi_addr + offset);
  size_t page = tn__page_size();
  char *start = (char *)slot - (uintptr_t)slot % page;
  /* The loader seals this part once it is linked, but for a last page that it shares. */
  const ElfW(Phdr) *part = segment_of(lib, PT_GNU_RELRO);
  bool sealed = part && offset / page >= part->p_vaddr / page &&
                offset / page < (part->p_vaddr + part->p_memsz) / page;
  if (*slot == value || mprotect(start, page, PROT_READ | PROT_WRITE) != 0) {
    return false;
  }
  *slot = value;
  if (sealed) {
    mprotect(start, page, PROT_READ);
  }
  return true;
}

static const tn_redirection *wanted_for(const walk *all, const char *name) {
  for (const tn_redirection *one = all->wanted; one < all->wanted + all->wanted_count; one++) {
    if (name[0] == one->symbol[0] && name[1] == one->symbol[1] && name[2] == one->symbol[2] &&
        strcmp(name, one->symbol) == 0) {
      return one;
    }
  }
  return NULL;
}

/* TensorFlow has half a million links, and reading each one's name took a fifth of its start. The
 * loader's table has a hash for each symbol from `first` on, which rules out nearly all. */
enum { SIEVE_SIZE = 2048 };
typedef struct {
  const uint32_t *hashes; /* NULL with no such table */
  size_t first;
  bool passes[SIEVE_SIZE];
} sieve;

static sieve sieve_for(const walk *all, const library *lib, const ElfW(Dyn) * dynamic) {
  enum { BUCKETS, FIRST, FILTER_WORDS, HEADER = 4 };
  sieve made = {0};
  uintptr_t address = value_of(dynamic, DT_GNU_HASH);
  const uint32_t *table = address_in(lib, address);
  if (address && table[BUCKETS] > 1) { /* an empty table has one bucket, and a false `first` */
    made.hashes = table + HEADER + (size_t)2 * table[FILTER_WORDS] + table[BUCKETS];
    made.first = table[FIRST];
  }
  for (const tn_redirection *one = all->wanted; one < all->wanted + all->wanted_count; one++) {
    uint32_t hash = 5381;
    for (const char *letter = one->symbol; *letter; letter++) {
      hash = hash * 33 + (uint8_t)*letter;
    }
    made.passes[hash / 2 % SIEVE_SIZE] = true; /* the table has another use for the lowest bit */
  }
  return made;
}

static void redirect(walk *all, const library *lib, const ElfW(Dyn) * dynamic, const char *texts) {
  const ElfW(Sym) *symbols = address_in(lib, value_of(dynamic, DT_SYMTAB));
  /* Each table, its size, and how many entries at its start name no symbol. */
  const uintptr_t tables[2][3] = {
      {value_of(dynamic, DT_JMPREL), value_of(dynamic, DT_PLTRELSZ), 0},
      {value_of(dynamic, DT_RELA), value_of(dynamic, DT_RELASZ), value_of(dynamic, DT_RELACOUNT)}};
  sieve quick = sieve_for(all, lib, dynamic);
  for (size_t t = 0; t < TN_COUNT(tables); t++) {
    const Elf64_Rela *links = address_in(lib, tables[t][0]);
    for (size_t i = tables[t][2]; i < tables[t][1] / sizeof *links; i++) {
      size_t index = ELF64_R_SYM(links[i].r_info);
      if (quick.hashes && index >= quick.first &&
          !quick.passes[quick.hashes[index - quick.first] / 2 % SIEVE_SIZE]) {
        continue;
      }
      const ElfW(Sym) *symbol = &symbols[index];
      const tn_redirection *one = wanted_for(all, texts + symbol->st_name);
      if (!one || (one->imports_only && symbol->st_shndx != SHN_UNDEF)) {
        continue;
      }
      const _Atomic uintptr_t *slot = address_in(lib, lib->dlpi_addr + links[i].r_offset);
      if (t == 0 || !one->original || *slot == one->original) {
        all->found = true;
        all->changed |= store(lib, links[i].r_offset, one->replacement);
      }
    }
  }
}

static void add(walk *all, const char *name) {
  for (size_t i = 0; i < all->count; i++) {
    if (strcmp(all->names[i], name) == 0) {
      return;
    }
  }
  if (all->count < MOST_LIBRARIES) {
    all->names[all->count++] = name;
  }
}

/* The loader holds a lock meanwhile, so no two threads unseal one page. */
static int visit(library *lib, size_t size, void *context) {
  (void)size;
  walk *all = context;
  const char *name = all->names[all->at];
  const ElfW(Phdr) *segment = segment_of(lib, PT_DYNAMIC);
  if (!segment) {
    return false;
  }
  const ElfW(Dyn) *dynamic = address_in(lib, lib->dlpi_addr + segment->p_vaddr);
  const char *texts = address_in(lib, value_of(dynamic, DT_STRTAB));
  const char *own_name = texts + value_of(dynamic, DT_SONAME);
  if (strcmp(name, lib->dlpi_name) != 0 && strcmp(name, own_name) != 0 &&
      (own_name[0] || strcmp(name, tn__path_name(lib->dlpi_name)) != 0)) {
    return false;
  }
  /* Not tenure itself, which a plugin may link, as the replacement calls the original. */
  if (dynamic != _DYNAMIC && !value_of(dynamic, DT_TEXTREL)) {
    redirect(all, lib, dynamic, texts);
  }
  for (; dynamic->d_tag != DT_NULL; dynamic++) {
    if (dynamic->d_tag == DT_NEEDED) {
      add(all, texts + dynamic->d_un.d_val);
    }
  }
  return true;
}

bool tn__imports_redirect_all(const char *name, const tn_redirection *wanted, size_t count) {
  walk all = {.wanted = wanted, .wanted_count = count, .names = {name}, .count = 1};
  /* A 32-bit system has other tables, and no engine is built for one. */
  for (; sizeof(uintptr_t) == 8 && all.at < all.count; all.at++) {
    dl_iterate_phdr(visit, &all);
  }
  return all.changed;
}

bool tn__imports_redirect(const char *name, const char *symbol, uintptr_t replacement) {
  tn_redirection one = {.symbol = symbol, .replacement = replacement};
  return tn__imports_redirect_all(name, &one, 1);
}

bool tn__own_import_redirect(const char *name, const char *symbol, uintptr_t replacement) {
  tn_redirection one = {.symbol = symbol, .replacement = replacement};
  walk all = {.wanted = &one, .wanted_count = 1, .names = {name}, .count = 1};
  if (sizeof replacement == 8) {
    dl_iterate_phdr(visit, &all);
  }
  return all.found;
}

bool tn__has_own_search_path(void) { return value_of(_DYNAMIC, DT_RUNPATH) != 0; }
