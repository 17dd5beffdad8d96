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

char *hibernal_answered_text(bool ok, text_answer *out) {
    return hibernal_check(ok, &out->error) ? hibernal_take_text(&out->text) : NULL;
}

guest_string_t *hibernal_view_text(guest_string_t *view, const char *text) {
    *view = *TEXT(text);
    return view;
}

guest_list_string_t hibernal_view_texts(const char *const *texts) {
    size_t count = 0;
    while (texts && texts[count]) count++;
    guest_string_t *views = calloc(count + 1, sizeof *views);
    if (!views) abort();
    for (size_t i = 0; i < count; i++) views[i] = *TEXT(texts[i]);
    return (guest_list_string_t){views, count};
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
