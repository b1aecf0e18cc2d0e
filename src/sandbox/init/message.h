// What travels on a channel. A message is a 32-bit length and then fields, the first of which is a verb.
// A field is a 32-bit length, that many bytes and a NUL. Lengths are little-endian; numbers are decimal text.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define MOST_MESSAGE_BYTES (64 << 20)

struct bytes {
  char *data;
  size_t size;
};

struct message {
  char *data;
  size_t size, capacity, taken;
  const char *verb;
};

// Reuses the message's memory, so fields taken earlier are gone. Returns false if the other end is.
bool receive_message(int fd, struct message *message);
bool has_verb(const struct message *message, const char *verb);
bool has_more(const struct message *message);
_Noreturn void die_of_verb(const struct message *message);

// Each takes the next field, and dies if there is none.
struct bytes take_bytes(struct message *message);
char *take_text(struct message *message);
long take_number(struct message *message);
// A count and that many texts, as a NULL-terminated array to free.
char **take_texts(struct message *message);

struct message new_message(const char *verb);
void add_bytes(struct message *message, const void *data, size_t size);
void add_text(struct message *message, const char *text);
void add_number(struct message *message, long number);

// Frees the message. A reader that is gone is no error: the sender finds out on its next receive.
void send_message(int fd, struct message *message);
// Like send_message, but to the end of a batch, which one write then sends.
void queue_message(struct message *batch, struct message *message);
void send_batch(int fd, struct message *batch);
void send_verb(int fd, const char *verb);
void send_number(int fd, const char *verb, long number);
void send_failure(int fd, int error, const char *text);
