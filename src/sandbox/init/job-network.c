// An episode's networks are bridges in the namespace of a switch: a machine that runs nothing, and has no address.
#include "jobs.h"
#include "kernel.h"
#include "netlink.h"
#include "util.h"
#include <arpa/inet.h>
#include <errno.h>
#include <net/if.h>
#include <sched.h>
#include <sys/socket.h>

#include <linux/if_link.h>
#include <linux/veth.h>

// IFLA_BRPORT_LOCKED and SO_NETNS_COOKIE, which older headers lack.
#define PORT_IS_LOCKED 39
#define NAMESPACE_COOKIE 71

static int netlink_in(int pidfd) {
  if (pidfd < 0) die_machine_down();
  must(setns(pidfd, CLONE_NEWNET), "enter a machine's network");
  return open_netlink();
}

// Unlike a pid or an inode, it is never used again.
static long cookie_of(int netlink) {
  long cookie;
  must(getsockopt(netlink, SOL_SOCKET, NAMESPACE_COOKIE, &cookie, &(socklen_t){sizeof cookie}), "identify a network");
  return cookie;
}

static void begin_link(struct netlink_request *request, int flags, int index, bool is_up) {
  struct ifinfomsg link = {.ifi_index = index, .ifi_flags = is_up ? IFF_UP : 0, .ifi_change = is_up ? IFF_UP : 0};
  begin_request(request, RTM_NEWLINK, flags, &link, sizeof link);
}

static void add_bridge(int netlink, const char *name) {
  struct netlink_request request;
  begin_link(&request, NLM_F_CREATE | NLM_F_EXCL, 0, true);
  put_text(&request, IFLA_IFNAME, name);
  struct rtattr *info = put_attribute(&request, IFLA_LINKINFO, NULL, 0);
  put_text(&request, IFLA_INFO_KIND, "bridge");
  struct rtattr *data = put_attribute(&request, IFLA_INFO_DATA, NULL, 0);
  put_attribute(&request, IFLA_BR_MCAST_SNOOPING, &(char){0}, 1);
  close_nest(&request, data);
  close_nest(&request, info);
  submit_request(netlink, &request, "create a bridge");
}

void switch_job(const struct machine *machine, int channel, struct message *request) {
  int netlink = netlink_in(machine->init);
  // The setting belongs to the switch's namespace. A kernel with no IPv6 lacks it.
  write_text(AT_FDCWD, "/proc/sys/net/ipv6/conf/default/disable_ipv6", "1");
  while (has_more(request)) add_bridge(netlink, take_text(request));
  struct message reply = new_message("ok");
  add_number(&reply, machine->init_pid);
  add_number(&reply, cookie_of(netlink));
  send_message(channel, &reply);
}

struct cable {
  const char *bridge, *port, *card;
  struct bytes mac;
};

static void add_cable(int netlink, const struct cable *cable, int network) {
  struct netlink_request request;
  begin_link(&request, NLM_F_CREATE | NLM_F_EXCL, 0, false);
  put_text(&request, IFLA_IFNAME, cable->port);
  put_number(&request, IFLA_MASTER, index_of_link(netlink, cable->bridge));
  struct rtattr *info = put_attribute(&request, IFLA_LINKINFO, NULL, 0);
  put_text(&request, IFLA_INFO_KIND, "veth");
  struct rtattr *data = put_attribute(&request, IFLA_INFO_DATA, NULL, 0);
  struct rtattr *peer = put_attribute(&request, VETH_INFO_PEER, &(struct ifinfomsg){0}, sizeof(struct ifinfomsg));
  put_text(&request, IFLA_IFNAME, cable->card);
  put_attribute(&request, IFLA_ADDRESS, cable->mac.data, cable->mac.size);
  put_number(&request, IFLA_NET_NS_FD, network);
  // A packet that is still to be segmented passes any MTU.
  put_number(&request, IFLA_GSO_MAX_SEGS, 1);
  close_nest(&request, peer);
  close_nest(&request, data);
  close_nest(&request, info);
  submit_request(netlink, &request, "create a veth");
}

// The port passes only frames from its card's address, so no machine can loop the networks or fill a bridge's table.
// That also shuts out the card of an earlier boot, which the kernel removes only a little later.
static void lock_port(int netlink, const struct cable *cable, long mtu, bool is_up) {
  struct netlink_request request;
  int index = index_of_link(netlink, cable->port);
  struct ndmsg entry = {.ndm_family = AF_BRIDGE, .ndm_ifindex = index, .ndm_state = NUD_NOARP, .ndm_flags = NTF_MASTER};
  begin_request(&request, RTM_NEWNEIGH, NLM_F_CREATE | NLM_F_REPLACE, &entry, sizeof entry);
  put_attribute(&request, NDA_LLADDR, cable->mac.data, cable->mac.size);
  submit_request(netlink, &request, "register a card with its bridge");

  begin_link(&request, 0, index, is_up);
  put_number(&request, IFLA_MTU, mtu);
  struct rtattr *info = put_attribute(&request, IFLA_LINKINFO, NULL, 0);
  struct rtattr *data = put_attribute(&request, IFLA_INFO_SLAVE_DATA, NULL, 0);
  put_attribute(&request, IFLA_BRPORT_LEARNING, &(char){0}, 1);
  put_attribute(&request, PORT_IS_LOCKED, &(char){1}, 1);
  close_nest(&request, data);
  close_nest(&request, info);
  submit_request(netlink, &request, "lock a bridge's port");
}

// All namespaces share one ARP table, which a sweep of addresses can fill. These entries do not count against its
// limit. They start empty, and ARP fills and changes them as it does any other.
static void reserve_neighbour(int netlink, int index, const char *address) {
  struct netlink_request request;
  struct ndmsg entry = {.ndm_family = AF_INET, .ndm_ifindex = index, .ndm_flags = NTF_EXT_LEARNED};
  begin_request(&request, RTM_NEWNEIGH, NLM_F_CREATE | NLM_F_REPLACE, &entry, sizeof entry);
  put_number(&request, NDA_DST, inet_addr(address));
  submit_request(netlink, &request, "reserve an ARP entry");
}

static void raise_card(int netlink, const char *card, struct message *neighbours) {
  struct netlink_request request;
  int index = index_of_link(netlink, card);
  begin_link(&request, 0, index, true);
  submit_request(netlink, &request, "bring a card up");
  for (long left = take_number(neighbours); left > 0; left--) reserve_neighbour(netlink, index, take_text(neighbours));
}

void plug_job(const struct machine *machine, int channel, struct message *request) {
  int own = netlink_in(machine->init);
  int network = must(open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC), "open a machine's network");
  // Its chatter would wake an idle machine, and its neighbours would have no entries reserved.
  write_text(AT_FDCWD, "/proc/sys/net/ipv6/conf/default/disable_ipv6", "1");
  int pidfd = sys_pidfd_open(take_number(request));
  int of_switch = pidfd >= 0 && setns(pidfd, CLONE_NEWNET) == 0 ? open_netlink() : -1;
  errno = ENODEV;
  if (of_switch < 0 || cookie_of(of_switch) != take_number(request)) die("find the episode's switch");
  while (has_more(request)) {
    struct cable cable;
    cable.bridge = take_text(request);
    cable.port = take_text(request);
    cable.card = take_text(request);
    cable.mac = take_bytes(request);
    long mtu = take_number(request);
    add_cable(of_switch, &cable, network);
    lock_port(of_switch, &cable, mtu, take_number(request));
    raise_card(own, cable.card, request);
  }
  send_verb(channel, "ok");
}
