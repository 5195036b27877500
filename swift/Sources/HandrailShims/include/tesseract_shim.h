#pragma once

#ifdef __linux__
/// Call before opening libtesseract, which then does without the two slow parts that tesseract_shim.c names.
void shim_trim_tesseract(void);

/// Calls `TessBaseAPIRecognize`, whose OpenMP sections then run on this thread.
int shim_recognize(int (*_Nonnull recognize)(void *_Nonnull, void *_Nullable), void *_Nonnull engine);
#endif
