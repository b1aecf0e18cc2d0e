// A machine's PID 1 can hand over to systemd, as an initial file system does.
#include "jobs.h"
#include "kernel.h"
#include "mounts.h"
#include "util.h"
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

// Abstract, and so of the machine's network namespace.
#define NOTIFY_NAME "/run/host/notify"
#define BOOT_ID_DRAFT "/run/boot-id"

// The kernel's is the host's, and the journal tells one boot from the next by it.
static void make_boot_id(void) {
  unsigned short parts[8];
  if (getrandom(parts, sizeof parts, GRND_INSECURE) < 0) return;
  int draft = open(BOOT_ID_DRAFT, O_WRONLY | O_CREAT | O_CLOEXEC, 0444);
  dprintf(draft, "%04x%04x-%04x-4%03x-a%03x-%04x%04x%04x\n", parts[0], parts[1], parts[2], parts[3] >> 4, parts[4] >> 4,
          parts[5], parts[6], parts[7]);
  close(draft);
  sys_mount(BOOT_ID_DRAFT, "/proc/sys/kernel/random/boot_id", NULL, MS_BIND, NULL);
  unlink(BOOT_ID_DRAFT);
}

// The machine's files are its own to wreck, so whatever fails here leaves a machine that is up and has no services.
void become_systemd(void) {
  sys_mount("cgroup2", "/sys/fs/cgroup", "cgroup2", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL);
  // systemd refuses to reload with less than 16 MB free.
  sys_mount(NULL, "/run", NULL, MS_REMOUNT | MS_NOSUID | MS_NODEV, "size=48m");
  sys_mount(NULL, "/", NULL, MS_REC | MS_SHARED, NULL);
  make_boot_id();
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) open("/dev/null", O_RDWR);
  umask(022);
  restrict_syscalls();
  // Signals stay blocked, so a halt that comes now waits for systemd.
  signal(SIGPIPE, SIG_DFL);
  execve("/sbin/init", (char *[]){"/sbin/init", NULL},
         (char *[]){"container=other", "NOTIFY_SOCKET=@" NOTIFY_NAME, NULL});
}

void systemd_job(const struct machine *machine, int channel) {
  if (machine->init < 0) die_machine_down();
  must(setns(machine->init, CLONE_NEWNET), "enter a machine's network");
  int notices = must(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), "socket");
  struct sockaddr_un address = {AF_UNIX, "\0" NOTIFY_NAME};
  socklen_t size = offsetof(struct sockaddr_un, sun_path) + sizeof NOTIFY_NAME;
  bool is_listening = bind(notices, (struct sockaddr *)&address, size) == 0;
  sys_pidfd_signal(machine->init, HAND_OVER_SIGNAL);
  // The machine can forge the notice, which only ends the wait for its own boot.
  for (char notice[256] = ""; is_listening && !strstr(notice, "READY=1");) {
    struct pollfd sources[] = {{channel, POLLIN, 0}, {notices, POLLIN, 0}};
    poll(sources, COUNT(sources), -1);
    if (sources[0].revents) return;
    ssize_t got = recv(notices, notice, sizeof notice - 1, 0);
    notice[got < 0 ? 0 : got] = '\0';
  }
  send_verb(channel, "ok");
}
