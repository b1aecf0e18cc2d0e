// A step's script is put in a file, since bash reads a pipe one byte at a time, and a short cue on the shell's stdin
// makes it read that. The script runs its command on the descriptors below, writes what it wants remembered to the
// memo, and ends by printing a mark on the shell's own stdout.
#include "capture.h"
#include "jobs.h"
#include "kernel.h"
#include "spawn.h"
#include "util.h"
#include <dirent.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { SCRIPT = 59, COMMAND_STDIN, MEMO, COMMAND_STDOUT, COMMAND_STDERR };

#define MOST_MEMO_BYTES (1 << 20)
#define MOST_MARK_BYTES 64
#define PF_EXITING 4 // of a process's flags in /proc

// Between steps a chatty background job is read at this pace, so that it cannot keep the worker busy.
#define IDLE_PAUSE_MS 20

struct shell {
  const struct machine *machine;
  int channel;
  struct capture out, err; // shared by one shell after another, so that background jobs never lose their pipes
  struct child child;
  int cues, marks, script, memo;
  char mark[MOST_MARK_BYTES];      // empty between steps
  char heard[2 * MOST_MARK_BYTES]; // the end of what the shell has printed
  DIR *proc;
  int *elders, elder_count; // the processes that were there before this step
};

static void start(struct shell *shell, struct message *request) {
  int their_cues, their_marks, nothing, no_writer;
  open_pipe(shell->machine, &their_cues, &shell->cues);
  open_pipe(shell->machine, &shell->marks, &their_marks);
  open_pipe(shell->machine, &nothing, &no_writer);
  close(no_writer);
  set_nonblocking(shell->cues);
  set_nonblocking(shell->marks);
  shell->script = must(memfd_create("script", MFD_CLOEXEC), "memfd_create");
  shell->memo = must(memfd_create("memo", MFD_CLOEXEC), "memfd_create");

  // Prompts and notices go to stderr, which like stdout is only searched for the mark.
  struct handoff handoffs[] = {{their_cues, 0},
                               {their_marks, 1},
                               {their_marks, 2},
                               {shell->script, SCRIPT},
                               {nothing, COMMAND_STDIN},
                               {shell->memo, MEMO},
                               {shell->out.write_end, COMMAND_STDOUT},
                               {shell->err.write_end, COMMAND_STDERR}};
  shell->child = spawn(shell->machine, request, handoffs, COUNT(handoffs));
  close(their_cues);
  close(their_marks);
  close(nothing);
  if (shell->child.pidfd >= 0) send_verb(shell->channel, "started");
}

static void forget_shell(struct shell *shell) {
  close(shell->cues);
  close(shell->marks);
  close(shell->memo);
  close(shell->script);
  shell->cues = shell->marks = shell->script = shell->memo = -1;
}

static void note_elders(struct shell *shell) {
  shell->elder_count = 0;
  rewinddir(shell->proc);
  for (struct dirent *entry; (entry = readdir(shell->proc));) {
    int pid = atoi(entry->d_name);
    if (pid == 0) continue;
    shell->elders = resize(shell->elders, (shell->elder_count + 1) * sizeof pid);
    shell->elders[shell->elder_count++] = pid;
  }
}

// A machine can make these writes fail, which only spoils its own step.
static void begin_step(struct shell *shell, struct message *request) {
  note_elders(shell);
  snprintf(shell->mark, sizeof shell->mark, "%s", take_text(request));
  struct bytes script = take_bytes(request), cue = take_bytes(request);
  lseek(shell->script, 0, SEEK_SET);
  if (pwrite(shell->script, script.data, script.size, 0) >= 0 && ftruncate(shell->script, script.size) == 0)
    write_all(shell->cues, cue.data, cue.size);
}

static void send_elders(const struct shell *shell) {
  struct message reply = new_message("elders");
  for (int i = 0; i < shell->elder_count; i++) add_number(&reply, shell->elders[i]);
  send_message(shell->channel, &reply);
}

static void send_output(struct shell *shell, struct message *reply) {
  add_capture(reply, &shell->out);
  add_capture(reply, &shell->err);
  send_message(shell->channel, reply);
  shell->mark[0] = '\0';
}

// The shell shares our offset in the memo, so the offset is how much it wrote.
static void finish_step(struct shell *shell) {
  off_t written = lseek(shell->memo, 0, SEEK_CUR);
  size_t size = written > 0 && written < MOST_MEMO_BYTES ? written : MOST_MEMO_BYTES;
  char *memo = resize(NULL, size);
  ssize_t got = pread(shell->memo, memo, size, 0);
  lseek(shell->memo, 0, SEEK_SET);
  struct message reply = new_message("done");
  add_bytes(&reply, memo, got < 0 ? 0 : got);
  free(memo);
  send_output(shell, &reply);
}

// The exit code shows from the moment that PID 1 is killed, which may be well before it gets a core to die on.
static bool is_going_down(const struct machine *machine) {
  char status[1024] = "";
  int fd = openat(machine->proc, "1/stat", O_RDONLY | O_CLOEXEC);
  bool was_read = read(fd, status, sizeof status - 1) > 0;
  close(fd);
  unsigned flags;
  if (!was_read || sscanf(strrchr(status, ')'), ") %*c %*d %*d %*d %*d %*d %u", &flags) != 1) return true;
  return flags & PF_EXITING || atoi(strrchr(status, ' ')) != 0;
}

static void listen_for_mark(struct shell *shell) {
  char text[sizeof shell->heard + 4096];
  memcpy(text, shell->heard, sizeof shell->heard);
  ssize_t got = read(shell->marks, text + sizeof shell->heard, sizeof text - sizeof shell->heard);
  if (got == 0) {
    close(shell->marks);
    shell->marks = -1;
  }
  if (got <= 0) return;
  memcpy(shell->heard, text + got, sizeof shell->heard);
  bool is_marked = shell->mark[0] && memmem(text, sizeof shell->heard + got, shell->mark, strlen(shell->mark));
  // reboot(2) ends its caller at once, so the shell may reach the mark before the machine takes it down.
  if (is_marked && !is_going_down(shell->machine)) finish_step(shell);
}

// A shell that ends between steps leaves the output of its jobs for the next step.
static void report_exit(struct shell *shell) {
  bool in_step = shell->mark[0];
  struct message reply = new_message(!in_step ? "gone" : is_going_down(shell->machine) ? "halted" : "exited");
  add_number(&reply, reap_child(&shell->child));
  forget_shell(shell);
  if (in_step)
    send_output(shell, &reply);
  else
    send_message(shell->channel, &reply);
}

static void obey(struct shell *shell, struct message *request) {
  bool alive = shell->child.pidfd >= 0;
  if (has_verb(request, "start")) {
    forget_shell(shell);
    start(shell, request);
  } else if (has_verb(request, "script")) {
    if (alive) begin_step(shell, request); // otherwise "gone" is already on its way
  } else if (has_verb(request, "elders")) {
    send_elders(shell);
  } else if (has_verb(request, "signal")) {
    if (alive) sys_pidfd_signal(shell->child.pidfd, take_number(request));
  } else {
    die_of_verb(request);
  }
}

void shell_job(const struct machine *machine, int channel, struct message *request) {
  size_t most_bytes = take_number(request);
  struct shell shell = {
      .machine = machine, .channel = channel, .child.pidfd = -1, .cues = -1, .script = -1, .marks = -1, .memo = -1};
  shell.out = new_capture(machine, most_bytes);
  shell.err = new_capture(machine, most_bytes);
  shell.proc = fdopendir(openat(machine->proc, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!shell.proc) die_machine_down();

  for (bool pausing = false;;) {
    struct pollfd sources[] = {{channel, POLLIN, 0},
                               {shell.child.pidfd, POLLIN, 0},
                               {shell.marks, POLLIN, 0},
                               {shell.out.fd, POLLIN, 0},
                               {shell.err.fd, POLLIN, 0}};
    poll(sources, pausing ? 2 : COUNT(sources), pausing ? IDLE_PAUSE_MS : -1);
    pausing = !shell.mark[0] && (sources[2].revents || sources[3].revents || sources[4].revents);
    if (sources[3].revents) capture_drain(&shell.out);
    if (sources[4].revents) capture_drain(&shell.err);
    if (sources[2].revents) listen_for_mark(&shell);
    if (sources[1].revents) report_exit(&shell);
    if (sources[0].revents) {
      if (!receive_message(channel, request)) break;
      obey(&shell, request);
      pausing = false;
    }
  }
  // The shell alone: its jobs get the same warning as any process when the machine shuts down.
  if (shell.child.pidfd >= 0) sys_pidfd_signal(shell.child.pidfd, SIGKILL);
}
