/* What the stand-ins share. They are written from NVIDIA's public interfaces, and need none of
 * NVIDIA's headers.
 *
 * libraries.py completes each of them: a function that is defined here also gets the names that
 * NVIDIA gives to its later versions, such as _v2, and every other function of the real library
 * succeeds and does nothing.
 */
#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The driver and the runtime number these errors alike. */
enum {
  SUCCESS = 0,
  INVALID_VALUE = 1,
  OUT_OF_MEMORY = 2,
  NO_DEVICE = 100,
  NOT_FOUND = 500,
  NOT_SUPPORTED = 801
};

/* VERSION_MAJOR, VERSION_MINOR and VERSION_PATCH are those of the real library. */
#define VERSION (VERSION_MAJOR * 1000 + VERSION_MINOR * 10)
#define VERSION_PART(part) \
  ((part) == 0 ? VERSION_MAJOR : (part) == 1 ? VERSION_MINOR : VERSION_PATCH)

static inline int new_handle(void *result) {
  *(void **)result = calloc(1, 64);
  return SUCCESS;
}

/* When a run ends with no verdict, these lines of its log name the calls that may need an answer.
 */
static inline int unanswered(const char *name, char *told) {
  if (!*told) fprintf(stderr, "rehearsal: %s does nothing\n", name);
  *told = 1;
  return SUCCESS;
}

#define IDLE(name)                   \
  int name(void) {                   \
    static char told;                \
    return unanswered(#name, &told); \
  }
#define CREATES(name) \
  int name(void *result) { return new_handle(result); }

/* The update of a graph, in the driver and the runtime, has its result in the last argument. */
#if VERSION >= 12000
#define UPDATES_GRAPH \
  (void *executable, void *graph, int *result) { return *result = SUCCESS; }
#else
#define UPDATES_GRAPH \
  (void *executable, void *graph, void *node, int *result) { return *result = SUCCESS; }
#endif

struct dim3 {
  unsigned x, y, z;
};

/* What a card made of an image: the capability that its code was written for, and that of the
 * machine code. */
struct targets {
  int32_t ptx, machine;
};

/* The driver's, for the runtime. */
int rehearsal_load(const void *image, const char *kernel, struct targets *targets);
int rehearsal_attribute(int id);
void rehearsal_launched(const char *kernel, struct dim3 grid, struct dim3 block,
                        size_t shared_memory);
