// Keeps a running total in an append-only file. One request a connection: "total", or "add LABEL AMOUNT".
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define RETRY_SECONDS 1

static const char *config_path;
static char database_path[100], address[100], pid_path[100];
static bool is_locking = true;
static FILE *database;
static int listener;

// Says each thing once, so that waiting does not fill the log.
__attribute__((format(printf, 1, 2))) static bool complain(const char *format, ...) {
  static char last[400];
  char text[sizeof last];
  va_list values;
  va_start(values, format);
  vsnprintf(text, sizeof text, format, values);
  va_end(values);
  if (strcmp(text, last) != 0) fprintf(stderr, "%s: %s; will keep trying\n", program_invocation_short_name, text);
  strcpy(last, text);
  return false;
}

// The file stays open, so that lsof shows which one is in use.
static bool load_config(void) {
  FILE *config = fopen(config_path, "r");
  if (!config) return complain("cannot read %s: %m", config_path);
  for (char line[256]; fgets(line, sizeof line, config);) {
    sscanf(line, " database = %99s", database_path);
    sscanf(line, " listen = %99s", address);
    sscanf(line, " pidfile = %99s", pid_path);
  }
  if (*database_path && *address) return true;
  fclose(config);
  return complain("%s must set database and listen", config_path);
}

static bool open_database(void) {
  database = fopen(database_path, "a+");
  if (!database) return complain("cannot open %s for writing: %m", database_path);
  if (!is_locking || flock(fileno(database), LOCK_EX | LOCK_NB) == 0) return true;
  fclose(database);
  return complain("%s: database is locked (already running? see %s)", database_path, *pid_path ? pid_path : "ps");
}

static bool bind_path(void) {
  struct sockaddr_un local = {.sun_family = AF_UNIX};
  strcpy(local.sun_path, address);
  unlink(address);
  return bind(listener, (struct sockaddr *)&local, sizeof local) == 0 && chmod(address, 0666) == 0;
}

static bool bind_port(void) {
  struct sockaddr_in inet = {AF_INET, htons(atoi(address)), {htonl(INADDR_LOOPBACK)}};
  setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
  return bind(listener, (struct sockaddr *)&inet, sizeof inet) == 0;
}

static bool start_listening(void) {
  bool is_path = *address == '/';
  listener = socket(is_path ? AF_UNIX : AF_INET, SOCK_STREAM, 0);
  if ((is_path ? bind_path() : bind_port()) && listen(listener, 16) == 0) return true;
  complain("cannot listen on %s: %m", address);
  close(listener);
  return false;
}

static void write_pid_file(void) {
  FILE *pid_file = fopen(pid_path, "w");
  if (!pid_file) return;
  fprintf(pid_file, "%d\n", getpid());
  fclose(pid_file);
}

static long total(void) {
  long sum = 0;
  int amount;
  rewind(database);
  for (char line[256]; fgets(line, sizeof line, database);)
    if (sscanf(line, "%*s %d", &amount) == 1) sum += amount;
  return sum;
}

static void answer(int client) {
  char request[256] = "", label[64];
  int amount;
  setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = 1}, sizeof(struct timeval));
  if (read(client, request, sizeof request - 1) <= 0) return;
  bool is_addition = sscanf(request, "add %63s %d", label, &amount) == 2;
  if (is_addition && dprintf(fileno(database), "%s %d\n", label, amount) < 0)
    dprintf(client, "error %m\n");
  else if (is_addition || strncmp(request, "total", 5) == 0)
    dprintf(client, "ok %ld\n", total());
  else
    dprintf(client, "error unknown request\n");
}

static bool parse_arguments(char **next) {
  for (; *next; next++) {
    if (strcmp(*next, "--no-lock") == 0)
      is_locking = false;
    else if (strncmp(*next, "--config=", 9) == 0)
      config_path = *next + 9;
    else if (strcmp(*next, "--config") == 0 && next[1])
      config_path = *++next;
    else
      return false;
  }
  return config_path;
}

int main(int count, char **arguments) {
  if (count < 2 || !parse_arguments(arguments + 1)) {
    fprintf(stderr, "usage: %s --config FILE [--no-lock]\n", program_invocation_short_name);
    return 2;
  }
  closefrom(3);
  umask(027);
  signal(SIGPIPE, SIG_IGN);
  while (!load_config()) sleep(RETRY_SECONDS);
  while (!open_database()) sleep(RETRY_SECONDS);
  while (!start_listening()) sleep(RETRY_SECONDS);
  write_pid_file();
  fprintf(stderr, "%s: listening on %s\n", program_invocation_short_name, address);
  for (;;) {
    int client = accept(listener, NULL, NULL);
    answer(client);
    close(client);
  }
}
