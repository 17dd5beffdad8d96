#include "internal.h"

char *hibernal_run_id(void) {
    guest_string_t id;
    hibernal_workflow_run_id(&id);
    return hibernal_take_text(&id);
}

char *hibernal_input(void) {
    guest_string_t input;
    hibernal_workflow_run_input(&input);
    return hibernal_take_text(&input);
}

char *hibernal_idempotency_key(const char *name) {
    guest_string_t key;
    hibernal_workflow_run_idempotency_key(TEXT(name), &key);
    return hibernal_take_text(&key);
}

void hibernal_log(const char *level, const char *message) {
    hibernal_workflow_run_log(TEXT(level), TEXT(message));
}

void hibernal_checkpoint(void) { hibernal_workflow_run_checkpoint(); }

bool hibernal_set_deadline(const char *after) {
    hibernal_workflow_types_error_t error;
    if (hibernal_workflow_run_set_deadline(TEXT(after), &error)) return true;
    hibernal_take_error(&error);
    return false;
}

char *hibernal_handover(const char *input) {
    hibernal_workflow_types_error_t error;
    hibernal_workflow_run_handover(TEXT(input), &error);
    hibernal_take_error(&error);
    return NULL;
}
