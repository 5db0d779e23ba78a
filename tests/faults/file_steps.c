// Preloaded into a program, this counts the calls by which it changes files, and lets a test step
// in at any of them:
//
//   STEP_LOG=FILE    append a line `call<TAB>path[<TAB>source]` for each that succeeds
//   KILL_AT_STEP=N   the Nth is a SIGKILL; a write gets half of its bytes out first
//   FULL_AT_STEP=N   from the Nth on, all but removals fail with ENOSPC
//   LIKE_NFS=1       there are no unnamed files
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

static atomic_int steps;

static int setting(const char* name) { return getenv(name) ? atoi(getenv(name)) : INT_MAX; }

// Returns whether there is room.
static bool begin_step(void) {
  const int step = ++steps;
  if (step == setting("KILL_AT_STEP")) kill(getpid(), SIGKILL);
  if (step < setting("FULL_AT_STEP")) return true;
  errno = ENOSPC;
  return false;
}

static void log_step(const char* call, const char* path, const char* source) {
  if (!getenv("STEP_LOG")) return;
  FILE* log = fopen(getenv("STEP_LOG"), "a");
  fprintf(log, "%s\t%s\t%s\n", call, path, source);
  fclose(log);
}

static int logged(int result, const char* call, const char* path, const char* source) {
  if (result >= 0) log_step(call, path, source);
  return result;
}

// `room` is zeroed, and has PATH_MAX bytes.
static const char* target_of(const char* link, char* room) {
  return readlink(link, room, PATH_MAX - 1) < 0 ? link : room;
}

static const char* path_of(int fd, char* room) {
  char link[32];
  snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
  target_of(link, room);
  return room;
}

ssize_t write(int fd, const void* data, size_t size) {
  struct stat status;
  if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode)) return REAL(write)(fd, data, size);
  const int next = steps + 1;
  if (next == setting("KILL_AT_STEP") || next == setting("FULL_AT_STEP")) {
    REAL(write)(fd, data, size / 2);
  }
  if (!begin_step()) return -1;
  log_step("write", path_of(fd, (char[PATH_MAX]){0}), "");
  return REAL(write)(fd, data, size);
}

// Only the order of these matters, so no test waits for the disk.
int fsync(int fd) {
  return logged(begin_step() ? 0 : -1, "fsync", path_of(fd, (char[PATH_MAX]){0}), "");
}

int rename(const char* from, const char* to) {
  return logged(begin_step() ? REAL(rename)(from, to) : -1, "name", to, from);
}

int linkat(int from_folder, const char* from, int to_folder, const char* to, int flags) {
  return logged(begin_step() ? REAL(linkat)(from_folder, from, to_folder, to, flags) : -1, "name",
                to, target_of(from, (char[PATH_MAX]){0}));
}

int symlink(const char* target, const char* path) {
  return logged(begin_step() ? REAL(symlink)(target, path) : -1, "symlink", path, "");
}

int mkdir(const char* path, mode_t mode) {
  if (access(path, F_OK) == 0) return REAL(mkdir)(path, mode);
  return logged(begin_step() ? REAL(mkdir)(path, mode) : -1, "mkdir", path, "");
}

int remove(const char* path) {
  if (faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0) begin_step();
  return logged(REAL(remove)(path), "remove", path, "");
}

int unlinkat(int folder, const char* path, int flags) {
  if (faccessat(folder, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0) begin_step();
  return logged(REAL(unlinkat)(folder, path, flags), "remove", path, "");
}

int open(const char* path, int flags, ...) {
  const bool unnamed = (flags & O_TMPFILE) == O_TMPFILE;
  if (unnamed && getenv("LIKE_NFS")) {
    errno = EOPNOTSUPP;
    return -1;
  }
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = unnamed || (flags & O_CREAT) ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return REAL(open)(path, flags, mode);
}
