#include "internal.h"

char *hibernal_secret(const char *name) {
    text_answer out;
    bool ok = hibernal_workflow_secrets_get(TEXT(name), &out.text, &out.error);
    return hibernal_answered_text(ok, &out);
}

char *hibernal_secret_reference(const char *name) {
    text_answer out;
    bool ok = hibernal_workflow_secrets_reference(TEXT(name), &out.text, &out.error);
    return hibernal_answered_text(ok, &out);
}
