/* Windows 10 has this library, and TFLite's imports it. Wine 8 lacks it. */
#include <stddef.h>

unsigned char SystemFunction036(void *random, unsigned long bytes); /* RtlGenRandom */

__declspec(dllexport) int ProcessPrng(void *random, size_t bytes) {
  return SystemFunction036(random, (unsigned long)bytes);
}
