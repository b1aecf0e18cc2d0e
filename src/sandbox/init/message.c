#include "message.h"
#include "util.h"
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "lengths are copied as they are");

static _Noreturn void die_malformed(void) {
  errno = EPROTO;
  die("malformed message");
}

static void reserve(struct message *message, size_t size) {
  if (size <= message->capacity) return;
  message->capacity = size > 2 * message->capacity ? size : 2 * message->capacity;
  message->data = resize(message->data, message->capacity);
}

bool receive_message(int fd, struct message *message) {
  uint32_t size;
  if (!read_all(fd, &size, sizeof size)) return false;
  if (size > MOST_MESSAGE_BYTES) die_malformed();
  reserve(message, size);
  if (!read_all(fd, message->data, size)) return false;
  message->size = size;
  message->taken = 0;
  message->verb = take_text(message);
  return true;
}

bool has_verb(const struct message *message, const char *verb) { return strcmp(message->verb, verb) == 0; }

bool has_more(const struct message *message) { return message->taken < message->size; }

void die_of_verb(const struct message *message) {
  errno = EPROTO;
  die("unexpected message %s", message->verb);
}

struct bytes take_bytes(struct message *message) {
  uint32_t size;
  size_t left = message->size - message->taken;
  if (left <= sizeof size) die_malformed();
  memcpy(&size, message->data + message->taken, sizeof size);
  char *data = message->data + message->taken + sizeof size;
  if (size >= left - sizeof size || data[size] != '\0') die_malformed();
  message->taken += sizeof size + size + 1;
  return (struct bytes){data, size};
}

char *take_text(struct message *message) { return take_bytes(message).data; }

long take_number(struct message *message) {
  char *text = take_text(message), *end;
  long number = strtol(text, &end, 10);
  if (end == text || *end != '\0') die_malformed();
  return number;
}

char **take_texts(struct message *message) {
  size_t count = take_number(message);
  if (count > message->size) die_malformed();
  char **texts = resize(NULL, (count + 1) * sizeof *texts);
  for (size_t i = 0; i < count; i++) texts[i] = take_text(message);
  texts[count] = NULL;
  return texts;
}

struct message new_message(const char *verb) {
  struct message message = {.size = sizeof(uint32_t)};
  reserve(&message, 256);
  add_text(&message, verb);
  return message;
}

void add_bytes(struct message *message, const void *data, size_t size) {
  uint32_t length = size;
  reserve(message, message->size + sizeof length + size + 1);
  char *field = message->data + message->size;
  memcpy(field, &length, sizeof length);
  if (size) memcpy(field + sizeof length, data, size);
  field[sizeof length + size] = '\0';
  message->size += sizeof length + size + 1;
}

void add_text(struct message *message, const char *text) { add_bytes(message, text, strlen(text)); }

void add_number(struct message *message, long number) {
  char text[24];
  snprintf(text, sizeof text, "%ld", number);
  add_text(message, text);
}

static void seal(struct message *message) {
  uint32_t size = message->size - sizeof size;
  memcpy(message->data, &size, sizeof size);
}

void send_message(int fd, struct message *message) {
  seal(message);
  write_all(fd, message->data, message->size);
  free(message->data);
}

void queue_message(struct message *batch, struct message *message) {
  seal(message);
  reserve(batch, batch->size + message->size);
  memcpy(batch->data + batch->size, message->data, message->size);
  batch->size += message->size;
  free(message->data);
}

void send_batch(int fd, struct message *batch) {
  write_all(fd, batch->data, batch->size);
  batch->size = 0;
}

void send_verb(int fd, const char *verb) {
  struct message message = new_message(verb);
  send_message(fd, &message);
}

void send_number(int fd, const char *verb, long number) {
  struct message message = new_message(verb);
  add_number(&message, number);
  send_message(fd, &message);
}

void send_failure(int fd, int error, const char *text) {
  struct message message = new_message("failed");
  add_number(&message, error);
  add_text(&message, text);
  send_message(fd, &message);
}
