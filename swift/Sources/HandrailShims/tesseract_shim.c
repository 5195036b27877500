// Distributions build Tesseract with its legacy engine and with OpenMP, and no setting turns either off. These
// definitions come before the library's own, and leave out what `--disable-legacy --disable-openmp` would.
// With a build that does not call them, reading is the same and only slower.
#ifdef __linux__
#define _GNU_SOURCE
#include "tesseract_shim.h"
#include <dlfcn.h>

// UnicharAmbigs::LoadUniversal fills a table that only the legacy engine reads, and is most of an engine's loading.
void _ZN9tesseract13UnicharAmbigs13LoadUniversalERKNS_10UNICHARSETEPS1_(void) {}

// Each step of the network is a set of OpenMP sections, for which libgomp makes a system call even on one thread.
static _Thread_local unsigned sections, started;

void GOMP_parallel_sections(void (*body)(void *), void *data, unsigned threads, unsigned count, unsigned flags) {
  sections = count;
  started = 0;
  body(data);
}

unsigned GOMP_sections_next(void) { return started < sections ? ++started : 0; }

void GOMP_sections_end_nowait(void) {}

void shim_trim_tesseract(void) {
  Dl_info self;
  if (dladdr((void *)shim_trim_tesseract, &self)) dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
}
#endif
