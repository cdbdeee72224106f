/* The native half of support/strided_view.rb. Ruby's own library exports only flat bytes. */
#include <ruby.h>
#include <ruby/memory_view.h>

enum { MOST_DIMENSIONS = 4 };

typedef struct layout {
  ssize_t shape[MOST_DIMENSIONS];
  ssize_t strides[MOST_DIMENSIONS];
  char format[8];
} layout;

static long open_views;

static VALUE member(VALUE self, const char *name) { return rb_funcall(self, rb_intern(name), 0); }

static bool get(VALUE self, rb_memory_view_t *view, int flags) {
  VALUE format = member(self, "format");
  VALUE shape = member(self, "shape");
  char *data = (char *)NUM2ULL(member(self, "address"));
  layout *made = ZALLOC(layout);
  rb_memory_view_init_as_byte_array(view, self, data, NUM2SSIZET(member(self, "bytesize")), false);
  snprintf(made->format, sizeof made->format, "%s", StringValueCStr(format));
  view->format = made->format;
  view->item_size = rb_memory_view_item_size_from_format(view->format, NULL);
  view->ndim = RARRAY_LEN(shape);
  for (long i = 0; i < view->ndim; i++) {
    made->shape[i] = NUM2SSIZET(rb_ary_entry(shape, i));
    made->strides[i] = NUM2SSIZET(rb_ary_entry(member(self, "strides"), i));
  }
  view->shape = made->shape;
  view->strides = made->strides;
  view->private_data = made;
  open_views++;
  return true;
}

static bool release(VALUE self, rb_memory_view_t *view) {
  ruby_xfree(view->private_data);
  open_views--;
  return true;
}

static bool available(VALUE self) { return true; }

static VALUE count_open(VALUE klass) { return LONG2NUM(open_views); }

void Init_strided(void) {
  static const rb_memory_view_entry_t entry = {get, release, available};
  VALUE klass = rb_define_class("Strided", rb_cObject);
  rb_memory_view_register(klass, &entry);
  rb_define_singleton_method(klass, "open_views", count_open, 0);
}
