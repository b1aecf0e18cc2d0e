// Requests to the kernel's routing service, one at a time.
#pragma once

#include <linux/rtnetlink.h>
#include <stddef.h>

struct netlink_request {
  struct nlmsghdr header;
  char body[512];
};

// A socket that speaks of the current network namespace, wherever its holder goes later.
int open_netlink(void);

// `head` is the fixed part that this type of request has.
void begin_request(struct netlink_request *request, int type, int flags, const void *head, size_t size);

// An attribute may be the start of a nest, which then holds all that is put until it is closed.
struct rtattr *put_attribute(struct netlink_request *request, int type, const void *data, size_t size);
void put_text(struct netlink_request *request, int type, const char *text);
void put_number(struct netlink_request *request, int type, unsigned number);
void close_nest(struct netlink_request *request, struct rtattr *nest);

// Dies with `what` if the kernel refuses.
void submit_request(int netlink, struct netlink_request *request, const char *what);

int index_of_link(int netlink, const char *name);
