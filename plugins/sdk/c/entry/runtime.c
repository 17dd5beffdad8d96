// The build adds this file to every C plugin.

#include <stdio.h>

// libc would hold lines back until its buffer filled, which can be a year of parks later.
__attribute__((constructor)) static void buffer_lines(void) { setvbuf(stdout, NULL, _IOLBF, 0); }

// The exception tag that longjmp throws. Zig's libc uses it, but does not define it.
__asm__(".weak __c_longjmp\n"
        ".tagtype __c_longjmp i32\n"
        "__c_longjmp:\n");
