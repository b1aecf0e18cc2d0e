// Keeps card numbers out of core files, by letting no process write one.
#include <sys/resource.h>

__attribute__((constructor)) static void forbid_core_files(void) { setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}); }
