#define _GNU_SOURCE // For vasprintf.

#include <stdio.h>

#include "internal.h"

char *hibernal_take_text(guest_string_t *text) {
    char *copy = malloc(text->len + 1);
    if (!copy) abort();
    memcpy(copy, text->ptr, text->len);
    copy[text->len] = '\0';
    guest_string_free(text);
    return copy;
}

char *hibernal_vformat(const char *format, va_list arguments) {
    char *text;
    if (vasprintf(&text, format, arguments) < 0) abort();
    return text;
}

char *hibernal_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = hibernal_vformat(format, arguments);
    va_end(arguments);
    return text;
}
