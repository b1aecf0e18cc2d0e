// What travels on the stream: a header, then `size` bytes.
#pragma once

#include <stddef.h>
#include <stdint.h>

#define MOST_FRAME_BYTES (64 << 10)

// A sender may have this many bytes of one channel unacknowledged.
#define WINDOW_BYTES (256 << 10)

enum frame_type {
  FRAME_OPEN = 1, // `argument` is the channel of the machine to do a job on, or 0 for a new machine
  FRAME_DATA,
  FRAME_CREDIT, // `argument` more bytes may be sent
  FRAME_CLOSE,
};

struct frame {
  uint32_t type, channel, argument, size;
};

// The length of the frame that `data` starts with: 0 if it is not all there yet, -1 if it is no frame.
long parse_frame(const char *data, size_t available, struct frame *frame);
