#include "frame.h"
#include <string.h>

long parse_frame(const char *data, size_t available, struct frame *frame) {
  if (available < sizeof *frame) return 0;
  memcpy(frame, data, sizeof *frame);
  if (frame->type < FRAME_OPEN || frame->type > FRAME_CLOSE || frame->channel == 0) return -1;
  if (frame->size > (frame->type == FRAME_DATA ? MOST_FRAME_BYTES : 0)) return -1;
  size_t length = sizeof *frame + frame->size;
  return available < length ? 0 : (long)length;
}
