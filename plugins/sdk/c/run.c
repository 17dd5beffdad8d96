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
    return hibernal_check(hibernal_workflow_run_set_deadline(TEXT(after), &error), &error);
}

char *hibernal_handover(const char *input) {
    hibernal_workflow_types_error_t error;
    hibernal_workflow_run_handover(TEXT(input), &error);
    hibernal_take_error(&error);
    return NULL;
}

uint32_t hibernal_attempt(void) { return hibernal_workflow_run_attempt(); }

char *hibernal_business_key(void) {
    guest_string_t key;
    return hibernal_workflow_run_business_key(&key) ? hibernal_take_text(&key) : NULL;
}

char *hibernal_parent_id(void) {
    guest_string_t id;
    return hibernal_workflow_run_parent_id(&id) ? hibernal_take_text(&id) : NULL;
}

bool hibernal_set_status(const char *status) {
    hibernal_workflow_types_error_t error;
    return hibernal_check(hibernal_workflow_run_set_status(TEXT(status), &error), &error);
}

bool hibernal_set_label(const char *name, const char *value) {
    hibernal_workflow_types_error_t error;
    return hibernal_check(hibernal_workflow_run_set_label(TEXT(name), TEXT(value), &error), &error);
}
