#pragma once

#ifdef __linux__
/// Call before opening libtesseract, which then does without the two slow parts that tesseract_shim.c names.
void shim_trim_tesseract(void);
#endif
