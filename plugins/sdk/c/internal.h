#ifndef HIBERNAL_INTERNAL_H
#define HIBERNAL_INTERNAL_H

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "guest.h"
#include "hibernal.h"

// A view of a C string, for the length of one call. NULL stays NULL, for an option.
#define TEXT(text) ((text) ? &(guest_string_t){(uint8_t *)(text), strlen(text)} : NULL)
#define TEXT_OR(text, fallback) hibernal_view_text(&(guest_string_t){0}, (text) ? (text) : (fallback))
#define JSON(json) TEXT_OR(json, "null")
guest_string_t *hibernal_view_text(guest_string_t *view, const char *text);
// Views of a list that ends with NULL, or is NULL. The caller frees `ptr`.
guest_list_string_t hibernal_view_texts(const char *const *texts);

// Where the host puts a result<condition, error>.
typedef struct {
    hibernal_workflow_types_own_condition_t condition;
    hibernal_workflow_types_error_t error;
} answer;

// Where the host puts a result<string, error>.
typedef struct {
    guest_string_t text;
    hibernal_workflow_types_error_t error;
} text_answer;

// Each takes the error unless `ok`.
hibernal_condition hibernal_made(bool ok, answer *out);
char *hibernal_answered_text(bool ok, text_answer *out);
bool hibernal_check(bool ok, hibernal_workflow_types_error_t *error);

// Drops the condition if `to` is NULL. Tells whether it was valid.
bool hibernal_give(hibernal_condition condition, hibernal_condition *to);

// Each frees what the host gave.
char *hibernal_take_text(guest_string_t *text);
void hibernal_take_error(hibernal_workflow_types_error_t *error);

// Takes over `message`.
void hibernal_set_error(const char *code, char *message);

char *hibernal_vformat(const char *format, va_list arguments);

#endif
