/* What a client may send: one flat JSON object. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define FRAME_LIMIT 256 /* bytes */

typedef enum {
  FRAME_JUNK,
  FRAME_COMMAND, /* {"vel": v, "yaw": w} */
  FRAME_PING,    /* {"ping": n} */
  FRAME_STOP,    /* {"do": "stop"}, and so on */
  FRAME_START,
  FRAME_EXCITE,
  FRAME_TEST,
  FRAME_HELLO,
  FRAME_LOG,
} frame_kind_t;

typedef struct {
  frame_kind_t kind;
  float vel, yaw; /* in [-1, 1] */
  int32_t ping;
} frame_t;

/* Unknown keys are skipped. Anything else that is out of place makes the whole frame junk. */
frame_t frame_parse(const char *text, size_t size);
