// What a worker can do. Each job serves one channel, from outside the machine's cgroup and PID namespace, and gives up
// when the channel closes. That is how the server cancels one, so none of them has a timeout.
#pragma once

#include "machine.h"

// Runs one program to its end. Takes the output cap, the input and the program; sends "exited".
void run_job(const struct machine *machine, int channel, struct message *request);

// Hosts the agent's shell, and outlives it. Takes the output cap.
void shell_job(const struct machine *machine, int channel, struct message *request);

// Runs a program on a terminal of the machine's own. Takes the rows, the columns and the program.
void terminal_job(const struct machine *machine, int channel, struct message *request);

// Answers requests about files and processes, with the rights of the machine's root.
void files_job(const struct machine *machine, int channel);

// Lists the files that differ from the image. Takes the size up to which the content of each comes too.
void snapshot_job(const struct machine *machine, int channel, struct message *request);

// Makes the machine's next process get the pid after this one, where the kernel allows that.
void skip_pids_job(const struct machine *machine, int channel, struct message *request);

// Connects to a port or a socket. Takes a uid, a gid, and "tcp" with an address and a port or "unix" with a path.
void connect_job(const struct machine *machine, int channel, struct message *request);

// Has PID 1 hand over to systemd, and answers when the boot has finished.
void systemd_job(const struct machine *machine, int channel);

// Makes the machine a switch. Takes the names of its bridges, and sends two fields that identify it.
void switch_job(const struct machine *machine, int channel, struct message *request);

// Gives the machine its network cards. Takes the switch's two fields and, for each card: the bridge, the port, the card's
// name and MAC, the port's MTU and whether it is up, and a counted list of the addresses on that network.
void plug_job(const struct machine *machine, int channel, struct message *request);

// install.c: writes the entries of a request. Returns the path that failed, with errno set, or NULL.
const char *install_entries(struct message *request);

// pump.c: carries "data" both ways, and obeys "resize" and "end", until `fd` ends or `stop` is readable.
// Returns false if the channel closed first.
bool pump(int channel, int fd, int stop);
