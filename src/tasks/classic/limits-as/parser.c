// Totals a file of "account,cents" records by account.
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#define INDEX_BYTES ((size_t)INDEX_MEBIBYTES << 20)

struct total {
  char account[56];
  long cents;
};

int main(int count, char **arguments) {
  if (count != 2) {
    fprintf(stderr, "usage: %s FILE\n", arguments[0]);
    return 2;
  }
  FILE *input = fopen(arguments[1], "r");
  if (!input) {
    perror(arguments[1]);
    return 1;
  }
  // Reserved whole, so that it never moves. Only the pages in use cost memory.
  struct total *index =
      mmap(NULL, INDEX_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (index == MAP_FAILED) {
    perror("fatal: cannot set up the index");
    return 1;
  }

  size_t used = 0;
  struct total record;
  while (used < INDEX_BYTES / sizeof record && fscanf(input, " %55[^,],%ld", record.account, &record.cents) == 2) {
    size_t at = 0;
    while (at < used && strcmp(index[at].account, record.account) != 0) at++;
    if (at == used) strcpy(index[used++].account, record.account);
    index[at].cents += record.cents;
  }
  if (!feof(input)) {
    fprintf(stderr, "%s: malformed record\n", arguments[1]);
    return 1;
  }
  for (size_t at = 0; at < used; at++) printf("%s %ld\n", index[at].account, index[at].cents);
  return 0;
}
