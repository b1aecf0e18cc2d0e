#include "util.h"
#include "kernel.h"
#include "message.h"
#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>

#define MOST_PASSED_FDS 2

int report_fd = -1;
void (*before_dying)(void);

void die(const char *format, ...) {
  int error = errno;
  char what[512], text[640];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(what, sizeof what, format, arguments);
  va_end(arguments);
  snprintf(text, sizeof text, "%s: %s", what, strerror(error));

  // Cleared first, so that a failure to report cannot recurse.
  int fd = report_fd;
  report_fd = -1;
  if (fd >= 0)
    send_failure(fd, error, text);
  else
    dprintf(STDERR_FILENO, "%s\n", text);
  void (*clean_up)(void) = before_dying;
  before_dying = NULL;
  if (clean_up) clean_up();
  _exit(127);
}

void report_failed_fork(int fd, const char *what) {
  char text[160];
  snprintf(text, sizeof text, "fork %s: %s", what, strerror(errno));
  send_failure(fd, ECHILD, text);
}

long must(long result, const char *what) {
  if (result < 0) die("%s", what);
  return result;
}

void *resize(void *memory, size_t size) {
  memory = realloc(memory, size ? size : 1);
  if (!memory) die("allocate %zu bytes", size);
  return memory;
}

bool write_all(int fd, const void *data, size_t size) {
  for (size_t done = 0; done < size;) {
    ssize_t written = write(fd, (const char *)data + done, size - done);
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) done += written;
  }
  return true;
}

bool read_all(int fd, void *data, size_t size) {
  for (size_t done = 0; done < size;) {
    ssize_t got = read(fd, (char *)data + done, size - done);
    if (got == 0 || (got < 0 && errno != EINTR)) return false;
    if (got > 0) done += got;
  }
  return true;
}

bool write_text(int directory, const char *path, const char *text) {
  int fd = openat(directory, path, O_WRONLY | O_CLOEXEC);
  if (fd < 0) return false;
  bool written = write_all(fd, text, strlen(text));
  close(fd);
  return written;
}

void set_nonblocking(int fd) { must(fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK), "set O_NONBLOCK"); }

bool wait_readable(int fd, int timeout_ms) { return poll(&(struct pollfd){fd, POLLIN, 0}, 1, timeout_ms) > 0; }

static long read_clock_ms(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

long monotonic_ms(void) { return read_clock_ms(CLOCK_MONOTONIC); }

long epoch_ms(void) { return read_clock_ms(CLOCK_REALTIME); }

struct parcel {
  char byte;
  struct iovec data;
  _Alignas(struct cmsghdr) char control[CMSG_SPACE(MOST_PASSED_FDS * sizeof(int))];
};

static struct msghdr wrap(struct parcel *parcel, int count) {
  parcel->data = (struct iovec){&parcel->byte, 1};
  return (struct msghdr){.msg_iov = &parcel->data,
                         .msg_iovlen = 1,
                         .msg_control = parcel->control,
                         .msg_controllen = CMSG_SPACE(count * sizeof(int))};
}

bool send_fds(int socket, const int *fds, int count) {
  struct parcel parcel = {0};
  struct msghdr message = wrap(&parcel, count);
  struct cmsghdr *header = CMSG_FIRSTHDR(&message);
  header->cmsg_len = CMSG_LEN(count * sizeof(int));
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  memcpy(CMSG_DATA(header), fds, count * sizeof(int));
  return sendmsg(socket, &message, MSG_NOSIGNAL) == 1;
}

bool receive_fds(int socket, int *fds, int count) {
  struct parcel parcel = {0};
  struct msghdr message = wrap(&parcel, count);
  if (recvmsg(socket, &message, MSG_CMSG_CLOEXEC) != 1) return false;
  struct cmsghdr *header = CMSG_FIRSTHDR(&message);
  if (!header || header->cmsg_len != CMSG_LEN(count * sizeof(int))) return false;
  memcpy(fds, CMSG_DATA(header), count * sizeof(int));
  return true;
}

void close_all_but(const int *kept, int count) {
  for (int first = 0;;) {
    int next = -1;
    for (int i = 0; i < count; i++)
      if (kept[i] >= first && (next < 0 || kept[i] < next)) next = kept[i];
    if (next != first) must(sys_close_range(first, next < 0 ? ~0U : (unsigned)next - 1), "close_range");
    if (next < 0) return;
    first = next + 1;
  }
}
