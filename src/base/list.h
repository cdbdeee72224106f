/* A doubly linked list whose links are inside its members. A zeroed tn_list is empty. */
#ifndef TN_LIST_H
#define TN_LIST_H

#include <stddef.h>

typedef struct tn_link {
  struct tn_link *previous;
  struct tn_link *next;
} tn_link;

typedef struct {
  tn_link *first;
  tn_link *last;
} tn_list;

#define TN_CONTAINER(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* After `previous`, or at the front if that is NULL. */
static inline void tn__list_insert(tn_list *list, tn_link *previous, tn_link *link) {
  link->previous = previous;
  link->next = previous ? previous->next : list->first;
  *(link->next ? &link->next->previous : &list->last) = link;
  *(previous ? &previous->next : &list->first) = link;
}

static inline void tn__list_append(tn_list *list, tn_link *link) {
  tn__list_insert(list, list->last, link);
}

static inline void tn__list_remove(tn_list *list, tn_link *link) {
  *(link->next ? &link->next->previous : &list->last) = link->previous;
  *(link->previous ? &link->previous->next : &list->first) = link->next;
}

#endif
