// Distributions build Tesseract 5 with its legacy engine and with OpenMP, and no setting turns either off. These
// definitions come before the library's own, and leave out what `--disable-legacy --disable-openmp` would.
// With a build that does not call them, reading is the same and only slower.
#ifdef __linux__
#define _GNU_SOURCE
#include "tesseract_shim.h"
#include <dlfcn.h>
#include <stdbool.h>

// UnicharAmbigs::LoadUniversal fills a table that only the legacy engine reads, and is most of an engine's loading.
void _ZN9tesseract13UnicharAmbigs13LoadUniversalERKNS_10UNICHARSETEPS1_(void) {}

// Each step of the network is a set of OpenMP sections, for which libgomp makes a system call even on one thread: a
// tenth of the reading. Within `shim_recognize` they are run in turn here. Every other call goes on to libgomp.
static _Thread_local struct {
  bool isReading;
  /// `count` is 0 outside the sections that are run here.
  unsigned count, started;
} thread;

#define IN_LIBGOMP(function) ((__typeof__(function) *)dlsym(dlopen("libgomp.so.1", RTLD_NOW), #function))

void GOMP_parallel_sections(void (*body)(void *), void *data, unsigned threads, unsigned count, unsigned flags) {
  if (!thread.isReading) return IN_LIBGOMP(GOMP_parallel_sections)(body, data, threads, count, flags);
  unsigned outerCount = thread.count, outerStarted = thread.started;
  thread.count = count, thread.started = 0;
  body(data);
  thread.count = outerCount, thread.started = outerStarted;
}

unsigned GOMP_sections_next(void) {
  if (thread.count == 0) return IN_LIBGOMP(GOMP_sections_next)();
  return thread.started < thread.count ? ++thread.started : 0;
}

void GOMP_sections_end_nowait(void) {
  if (thread.count == 0) IN_LIBGOMP(GOMP_sections_end_nowait)();
}

void shim_trim_tesseract(void) {
  Dl_info self;
  if (dladdr((void *)shim_trim_tesseract, &self)) dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
}

int shim_recognize(int (*recognize)(void *, void *), void *engine) {
  thread.isReading = true;
  int result = recognize(engine, 0);
  thread.isReading = false;
  return result;
}
#endif
