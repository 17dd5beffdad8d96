#ifndef HIBERNAL_INTERNAL_H
#define HIBERNAL_INTERNAL_H

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "guest.h"
#include "hibernal.h"

// A view of a C string, for the length of one call. NULL stays NULL, for an option.
#define TEXT(text) ((text) ? &(guest_string_t){(uint8_t *)(text), strlen(text)} : NULL)

// Each frees what the host gave.
char *hibernal_take_text(guest_string_t *text);
void hibernal_take_error(hibernal_workflow_types_error_t *error);

// Takes over `message`.
void hibernal_set_error(const char *code, char *message);

char *hibernal_vformat(const char *format, va_list arguments);

#endif
