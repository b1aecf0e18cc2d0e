// Keeps a machine away from the parts of the kernel that no namespace divides, or that exploits favour.
#include "machine.h"
#include "util.h"
#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#if defined(__x86_64__)
#define OWN_ARCH AUDIT_ARCH_X86_64
#elif defined(__aarch64__)
#define OWN_ARCH AUDIT_ARCH_AARCH64
#else
#error "rootgym runs on x86-64 and arm64"
#endif

// The last call that Linux 6.1 has. Debian 12 needs none of the later ones, and nobody has reviewed them here.
#define LAST_SYSCALL 450

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define JUMP(test, value, if_true, if_false) BPF_JUMP(BPF_JMP | (test) | BPF_K, value, if_true, if_false)
#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define FAIL(error) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (error))
#define PRETEND FAIL(0)

// Runs the instructions for one system call. They must end in a verdict.
#define ON(call, ...) JUMP(BPF_JEQ, SYS_##call, 0, COUNT(((struct sock_filter[]){__VA_ARGS__}))), __VA_ARGS__
#define DENY(call) ON(call, FAIL(EPERM))
#define DENY_NEW_USER_NAMESPACE(call) ON(call, LOAD(args[0]), JUMP(BPF_JSET, CLONE_NEWUSER, 0, 1), FAIL(EPERM), ALLOW)

void restrict_syscalls(void) {
  struct sock_filter rules[] = {
      LOAD(arch),
      JUMP(BPF_JEQ, OWN_ARCH, 1, 0),
      FAIL(ENOSYS),
      LOAD(nr),
      JUMP(BPF_JGT, LAST_SYSCALL, 0, 1),
      FAIL(ENOSYS),

      DENY(bpf),
      DENY(io_uring_setup),
      DENY(io_uring_enter),
      DENY(io_uring_register),
      DENY(userfaultfd),
      DENY(perf_event_open),
      DENY(syslog),
      // PAM takes "not implemented" for a kernel without keyrings, and carries on.
      ON(add_key, FAIL(ENOSYS)),
      ON(request_key, FAIL(ENOSYS)),
      ON(keyctl, FAIL(ENOSYS)),

      DENY_NEW_USER_NAMESPACE(clone),
      DENY_NEW_USER_NAMESPACE(unshare),
      // Its flags are out of a filter's sight. The C library falls back on clone.
      ON(clone3, FAIL(ENOSYS)),

      // Other families load modules into the host, and vsock leads out of any network namespace.
      ON(socket, LOAD(args[0]), JUMP(BPF_JEQ, AF_UNIX, 5, 0), JUMP(BPF_JEQ, AF_INET, 4, 0),
         JUMP(BPF_JEQ, AF_INET6, 3, 0), JUMP(BPF_JEQ, AF_NETLINK, 2, 0), JUMP(BPF_JEQ, AF_PACKET, 1, 0),
         FAIL(EAFNOSUPPORT), ALLOW),
      ON(socketpair, LOAD(args[0]), JUMP(BPF_JEQ, AF_UNIX, 1, 0), FAIL(EAFNOSUPPORT), ALLOW),

      // It would flush the host's disks, and a machine's own is in memory.
      ON(sync, PRETEND),

      // The core limit must stay at 1: at 0 a crash would run the host's crash handler.
      ON(setrlimit, LOAD(args[0]), JUMP(BPF_JEQ, RLIMIT_CORE, 0, 1), PRETEND, ALLOW),
      ON(prlimit64, LOAD(args[1]), JUMP(BPF_JEQ, RLIMIT_CORE, 0, 5), LOAD(args[2]), JUMP(BPF_JEQ, 0, 0, 2),
         BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2]) + 4), JUMP(BPF_JEQ, 0, 1, 0),
         PRETEND, ALLOW),

      ALLOW,
  };
  // No no_new_privs, which would break sudo: being root of a user namespace is enough to install a filter.
  must(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT(rules), rules}), "install seccomp");
}
