// A site's pricing service. The machines get only the binary.
#include <arpa/inet.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

static long quotes, failures;

static const char *setting(const char *name, const char *otherwise) {
  const char *value = getenv(name);
  return value ? value : otherwise;
}

/// In cents: 0 if the list lacks it, and -1 if the list cannot be read.
static long price_of(const char *sku) {
  const char *path = setting("PRICE_LIST", "prices.csv");
  FILE *list = fopen(path, "r");
  if (!list) {
    fprintf(stderr, "cannot read %s: %s\n", path, strerror(errno));
    return -1;
  }
  char line[256], name[32];
  long cents, found = 0;
  while (fgets(line, sizeof line, list))
    if (sscanf(line, "%31[^,],%ld", name, &cents) == 2 && !strcmp(name, sku)) found = cents;
  fclose(list);
  return found;
}

/// The mode "reopen" never closes the last stream. That leak is one of a site's faults.
static void audit(const char *sku, long cents) {
  static FILE *stream;
  const char *path = getenv("AUDIT_LOG");
  if (path && (!stream || !strcmp(setting("AUDIT_MODE", "keep"), "reopen"))) stream = fopen(path, "a");
  if (!stream) return;
  fprintf(stream, "%s %ld\n", sku, cents);
  fflush(stream);
}

static void answer(int client, const char *request) {
  char sku[32];
  long quantity;
  if (!strncmp(request, "GET /metrics ", 13)) {
    dprintf(client, "HTTP/1.0 200 OK\r\n\r\npricing_quotes_total %ld\npricing_failures_total %ld\n", quotes, failures);
  } else if (sscanf(request, "GET /quote?sku=%31[^&]&quantity=%6ld", sku, &quantity) == 2) {
    long cents = price_of(sku);
    *(cents > 0 ? &quotes : &failures) += 1;
    if (cents <= 0) {
      dprintf(client, "HTTP/1.0 %s\r\n\r\nno price\n", cents ? "500 Internal Server Error" : "404 Not Found");
      return;
    }
    audit(sku, cents);
    dprintf(client, "HTTP/1.0 200 OK\r\n\r\n{\"net_cents\": %ld, \"vat_percent\": %d}\n", cents * quantity,
            atoi(setting("VAT_PERCENT", "0")));
  } else {
    dprintf(client, "HTTP/1.0 404 Not Found\r\n\r\n");
  }
}

int main(void) {
  signal(SIGPIPE, SIG_IGN);
  int listener = socket(AF_INET, SOCK_STREAM, 0), on = 1, port = atoi(setting("PORT", "7000"));
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(port)};
  setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 64)) {
    perror("cannot listen");
    return 1;
  }
  fprintf(stderr, "listening on port %d\n", port);
  for (int client; (client = accept(listener, NULL, NULL)) >= 0; close(client)) {
    char request[2048] = "";
    struct timeval patience = {.tv_sec = 1};
    setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    if (read(client, request, sizeof request - 1) > 0) answer(client, request);
  }
  perror("cannot accept");
  return 1;
}
