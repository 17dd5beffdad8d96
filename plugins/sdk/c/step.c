// The export, and the error that fails it.

#include <stdio.h>

#include "internal.h"

static struct {
    char *code, *message, *trace;
    bool retryable;
} last;

void hibernal_set_error(const char *code, char *message) {
    free(last.code);
    free(last.message);
    free(last.trace);
    last.code = strdup(code);
    last.message = message;
    last.trace = NULL;
    last.retryable = false;
}

void hibernal_take_error(hibernal_workflow_types_error_t *error) {
    char *code = hibernal_take_text(&error->code);
    hibernal_set_error(code, hibernal_take_text(&error->message));
    free(code);
}

bool hibernal_check(bool ok, hibernal_workflow_types_error_t *error) {
    if (!ok) hibernal_take_error(error);
    return ok;
}

bool hibernal_cancelled(void) { return strcmp(hibernal_last_error().code, "cancelled") == 0; }

hibernal_error hibernal_last_error(void) {
    return last.code ? (hibernal_error){last.code, last.message} : (hibernal_error){"", ""};
}

char *hibernal_fail_at(const char *function, const char *file, int line, bool retryable,
                       const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    hibernal_set_error("failed", hibernal_vformat(format, arguments));
    va_end(arguments);
    last.trace = hibernal_format("at %s (%s:%d)", function, file, line);
    last.retryable = retryable;
    return NULL;
}

bool exports_guest_run(guest_json_t *input, guest_json_t *result, guest_failure_t *failure) {
    char *output = hibernal_step(hibernal_take_text(input));
    fflush(NULL);
    if (output) {
        *result = *TEXT(output);
        return true;
    }
    *failure = (guest_failure_t){.retryable = last.retryable, .trace.is_some = last.trace != NULL};
    guest_string_dup(&failure->message, last.message ? last.message : "the step gave no result");
    if (last.trace) guest_string_dup(&failure->trace.val, last.trace);
    return false;
}

// The bindings call this to link in the WIT. Our build adds the WIT after linking.
void __component_type_object_force_link_guest(void) {}
