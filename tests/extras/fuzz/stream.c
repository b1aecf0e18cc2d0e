// A libFuzzer target for both parsers of the stream: frames, and the messages that their payloads add up to.
#include "frame.h"
#include "message.h"
#include "util.h"
#include <assert.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

static jmp_buf refused;
static struct bytes unread;

// In place of util.c: a refusal returns to the fuzzer, and the channel is a buffer.
void die(const char *format, ...) {
  (void)format;
  longjmp(refused, 1);
}

void *resize(void *memory, size_t size) { return realloc(memory, size ? size : 1); }

bool read_all(int fd, void *data, size_t size) {
  (void)fd;
  if (size > unread.size) return false;
  if (size) memcpy(data, unread.data, size);
  unread = (struct bytes){unread.data + size, unread.size - size};
  return true;
}

bool write_all(int fd, const void *data, size_t size) {
  (void)fd, (void)data, (void)size;
  abort();
}

// However little has arrived, a frame is never taken early, nor refused and later taken.
static void check_prefixes(const char *data, size_t length) {
  size_t cuts[] = {0, sizeof(struct frame) - 1, length / 2, length - 1};
  for (size_t i = 0; i < COUNT(cuts); i++) {
    // A copy of the exact size, so that the sanitizer sees a read past it.
    char *prefix = memcpy(resize(NULL, cuts[i]), data, cuts[i]);
    assert(parse_frame(prefix, cuts[i], &(struct frame){0}) == 0);
    free(prefix);
  }
}

static size_t gather_payloads(const char *data, size_t size, char *payloads) {
  size_t gathered = 0;
  struct frame frame;
  for (long length; (length = parse_frame(data, size, &frame)) > 0; data += length, size -= length) {
    assert((size_t)length <= size && (size_t)length == sizeof frame + frame.size);
    assert(frame.channel != 0 && frame.type >= FRAME_OPEN && frame.type <= FRAME_CLOSE);
    assert(frame.size <= (frame.type == FRAME_DATA ? MOST_FRAME_BYTES : 0));
    check_prefixes(data, length);
    memcpy(payloads + gathered, data + sizeof frame, frame.size);
    gathered += frame.size;
  }
  return gathered;
}

// The verb's first letter picks how the fields are taken.
static void take_fields(struct message *message) {
  while (has_more(message)) {
    if (message->verb[0] == 'n') {
      take_number(message);
    } else if (message->verb[0] == 'l') {
      char **texts = take_texts(message);
      for (char **text = texts; *text; text++) assert(strlen(*text) < message->size);
      free(texts);
    } else {
      struct bytes field = take_bytes(message);
      assert(field.data + field.size < message->data + message->size && field.data[field.size] == '\0');
    }
  }
  assert(message->taken == message->size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static struct message message;
  char *payloads = resize(NULL, size);
  unread = (struct bytes){payloads, gather_payloads((const char *)data, size, payloads)};
  if (setjmp(refused) == 0)
    while (receive_message(-1, &message)) take_fields(&message);
  free(payloads);
  free(message.data);
  message = (struct message){0};
  return 0;
}
