#include "netlink.h"
#include "util.h"
#include <errno.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

int open_netlink(void) { return must(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE), "open netlink"); }

static void *extend(struct netlink_request *request, size_t size) {
  char *end = (char *)request + request->header.nlmsg_len;
  request->header.nlmsg_len += NLMSG_ALIGN(size);
  errno = EMSGSIZE;
  if (request->header.nlmsg_len > sizeof *request) die("build a netlink request");
  return end;
}

void begin_request(struct netlink_request *request, int type, int flags, const void *head, size_t size) {
  *request = (struct netlink_request){
      .header = {.nlmsg_len = NLMSG_HDRLEN, .nlmsg_type = type, .nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags}};
  memcpy(extend(request, size), head, size);
}

struct rtattr *put_attribute(struct netlink_request *request, int type, const void *data, size_t size) {
  struct rtattr *attribute = extend(request, RTA_LENGTH(size));
  *attribute = (struct rtattr){RTA_LENGTH(size), type};
  if (size > 0) memcpy(RTA_DATA(attribute), data, size);
  return attribute;
}

void put_text(struct netlink_request *request, int type, const char *text) {
  put_attribute(request, type, text, strlen(text) + 1);
}

void put_number(struct netlink_request *request, int type, unsigned number) {
  put_attribute(request, type, &number, sizeof number);
}

void close_nest(struct netlink_request *request, struct rtattr *nest) {
  nest->rta_len = (char *)request + request->header.nlmsg_len - (char *)nest;
}

void submit_request(int netlink, struct netlink_request *request, const char *what) {
  struct {
    struct nlmsghdr header;
    struct nlmsgerr answer;
  } reply;
  must(send(netlink, request, request->header.nlmsg_len, 0), what);
  must(recv(netlink, &reply, sizeof reply, 0), what);
  errno = -reply.answer.error;
  if (errno) die("%s", what);
}

int index_of_link(int netlink, const char *name) {
  struct ifreq request = {0};
  snprintf(request.ifr_name, sizeof request.ifr_name, "%s", name);
  if (ioctl(netlink, SIOCGIFINDEX, &request) < 0) die("find the link %s", name);
  return request.ifr_ifindex;
}
