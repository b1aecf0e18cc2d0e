// For failover drills: fails the first call to the backend tier's ports, and each PERIOD-th after it, with FAILURE.
#include <arpa/inet.h>
#include <errno.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static int is_backend(const struct sockaddr *address, socklen_t size) {
  if (!address || size < sizeof(struct sockaddr_in) || address->sa_family != AF_INET) return 0;
  int port = ntohs(((const struct sockaddr_in *)address)->sin_port);
  return port >= 9000 && port <= 9999;
}

int connect(int fd, const struct sockaddr *address, socklen_t size) {
  static unsigned calls;
  if (is_backend(address, size) && calls++ % PERIOD == 0) {
    errno = FAILURE;
    return -1;
  }
  return syscall(SYS_connect, fd, address, size);
}
