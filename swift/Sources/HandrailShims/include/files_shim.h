#pragma once
#include <stdbool.h>

// Each returns -1 and sets errno on failure.

enum { SHIM_DETAIL_COUNT = 11 };

/// Opens an absolute path, and fails with ELOOP if any part of it is a link.
int shim_open_direct(const char *_Nonnull path, int flags, unsigned mode);

/// Opens a folder in the same way, only to name entries in it.
int shim_open_anchor(const char *_Nonnull path);

/// Describes an entry of `folder` without following it, or with an empty name the descriptor itself: mode, size,
/// uid, gid, inode, device, links, then birth, modification, change and access times in milliseconds.
int shim_describe(int folder, const char *_Nonnull name, double *_Nonnull details);

/// Writes only what fits at once, without changing the descriptor's mode, which other processes share.
long shim_write_now(int descriptor, const void *_Nonnull content, long count);

/// Writes the id of this start of the machine, and gives its length.
long shim_boot_id(char *_Nonnull buffer, long capacity);

int shim_rename(int folder, const char *_Nonnull name, int to_folder, const char *_Nonnull to_name, bool replace);

/// Gives `target` the owner of `source`, and those of its extended attributes and access lists that can be set.
int shim_inherit(int source, int target);

#ifdef __linux__
/// glibc declares this only under _GNU_SOURCE, which Swift does not set.
int memfd_create(const char *_Nonnull name, unsigned flags);
#endif
