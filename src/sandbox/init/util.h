// Failing loudly, and small things to do with descriptors.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

// Where die() sends its "failed" message. With -1 it prints to stderr.
extern int report_fd;

// Run by die(), if set, before the process exits. A child must clear it.
extern void (*before_dying)(void);

// Reports the failure with errno, and exits.
_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));

// Tells whoever waits on `fd` that a fork outside every machine failed, with errno. No machine is to blame for that.
void report_failed_fork(int fd, const char *what);

// The result of a system call, which must not be negative.
long must(long result, const char *what);

void *resize(void *memory, size_t size);

// Both return false if the other end is gone.
bool write_all(int fd, const void *data, size_t size);
bool read_all(int fd, void *data, size_t size);

bool write_text(int directory, const char *path, const char *text);
void set_nonblocking(int fd);
bool wait_readable(int fd, int timeout_ms);
long monotonic_ms(void);
long epoch_ms(void);

// Passing descriptors over a Unix socket. Both return false if the other end is gone or full.
bool send_fds(int socket, const int *fds, int count);
bool receive_fds(int socket, int *fds, int count);

void close_all_but(const int *kept, int count);
