// File calls that Swift cannot see, or that differ between the systems.
#define _GNU_SOURCE
#include "files_shim.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MILLISECONDS(time) ((double)(time).tv_sec * 1e3 + (double)((time).tv_nsec / 1000000))

#ifdef __APPLE__
#include <copyfile.h>
#include <sys/socket.h>
#include <sys/sysctl.h>

int shim_open_direct(const char *path, int flags, unsigned mode) {
  return open(path, flags | O_CLOEXEC | O_NOFOLLOW_ANY, mode);
}

int shim_open_anchor(const char *path) { return shim_open_direct(path, O_SEARCH, 0); }

int shim_describe(int folder, const char *name, double *details) {
  struct stat s;
  if ((*name ? fstatat(folder, name, &s, AT_SYMLINK_NOFOLLOW) : fstat(folder, &s)) != 0) return -1;
  double found[SHIM_DETAIL_COUNT] = {
      s.st_mode, s.st_size, s.st_uid, s.st_gid, s.st_ino, s.st_dev, s.st_nlink, MILLISECONDS(s.st_birthtimespec),
      MILLISECONDS(s.st_mtimespec), MILLISECONDS(s.st_ctimespec), MILLISECONDS(s.st_atimespec)};
  memcpy(details, found, sizeof found);
  return 0;
}

static int rename_exclusive(int folder, const char *name, int to_folder, const char *to_name) {
  return renameatx_np(folder, name, to_folder, to_name, RENAME_EXCL);
}

// Only a socket can, which is what Node-based clients give.
long shim_write_now(int descriptor, const void *content, long count) {
  return send(descriptor, content, count, MSG_DONTWAIT);
}

long shim_boot_id(char *buffer, long capacity) {
  size_t length = capacity;
  return sysctlbyname("kern.bootsessionuuid", buffer, &length, NULL, 0) == 0 ? (long)length : -1;
}

static void copy_attributes(int source, int target) { fcopyfile(source, target, NULL, COPYFILE_XATTR | COPYFILE_ACL); }

#else
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <sys/xattr.h>

int shim_open_direct(const char *path, int flags, unsigned mode) {
  struct open_how how = {
      .flags = flags | O_CLOEXEC, .mode = flags & O_CREAT ? mode : 0, .resolve = RESOLVE_NO_SYMLINKS};
  return (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof how);
}

int shim_open_anchor(const char *path) { return shim_open_direct(path, O_PATH | O_DIRECTORY, 0); }

int shim_describe(int folder, const char *name, double *details) {
  struct statx s;
  if (statx(folder, name, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &s) != 0) return -1;
  double found[SHIM_DETAIL_COUNT] = {
      s.stx_mode, s.stx_size, s.stx_uid, s.stx_gid, s.stx_ino, makedev(s.stx_dev_major, s.stx_dev_minor), s.stx_nlink,
      s.stx_mask & STATX_BTIME ? MILLISECONDS(s.stx_btime) : 0,
      MILLISECONDS(s.stx_mtime), MILLISECONDS(s.stx_ctime), MILLISECONDS(s.stx_atime)};
  memcpy(details, found, sizeof found);
  return 0;
}

static int rename_exclusive(int folder, const char *name, int to_folder, const char *to_name) {
  return renameat2(folder, name, to_folder, to_name, RENAME_NOREPLACE);
}

long shim_write_now(int descriptor, const void *content, long count) {
  return pwritev2(descriptor, &(struct iovec){(void *)content, count}, 1, -1, RWF_NOWAIT);
}

long shim_boot_id(char *buffer, long capacity) {
  int file = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
  if (file < 0) return -1;
  long length = read(file, buffer, capacity);
  close(file);
  return length;
}

static void copy_attributes(int source, int target) {
  char names[1 << 16], value[1 << 16];  // The kernel's own limits.
  ssize_t length = flistxattr(source, names, sizeof names);
  for (ssize_t at = 0; at < length; at += strlen(names + at) + 1) {
    ssize_t size = fgetxattr(source, names + at, value, sizeof value);
    if (size >= 0) fsetxattr(target, names + at, value, size, 0);
  }
}
#endif

int shim_rename(int folder, const char *name, int to_folder, const char *to_name, bool replace) {
  if (!replace) {
    int result = rename_exclusive(folder, name, to_folder, to_name);
    if (result == 0 || (errno != EINVAL && errno != ENOTSUP)) return result;
    // Network and FAT volumes lack the exclusive form.
    struct stat existing;
    if (fstatat(to_folder, to_name, &existing, AT_SYMLINK_NOFOLLOW) == 0) return errno = EEXIST, -1;
  }
  return renameat(folder, name, to_folder, to_name);
}

int shim_inherit(int source, int target) {
  struct stat old, made;
  if (fstat(source, &old) != 0 || fstat(target, &made) != 0) return -1;
  if ((old.st_uid != made.st_uid || old.st_gid != made.st_gid) && fchown(target, old.st_uid, old.st_gid) != 0) return -1;
  copy_attributes(source, target);
  return 0;
}
