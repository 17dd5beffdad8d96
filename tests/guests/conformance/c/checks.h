// What the cases share.

#ifndef CHECKS_H
#define CHECKS_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hibernal.h"

static inline void must(bool ok) {
    if (ok) return;
    fprintf(stderr, "%s\n", hibernal_last_error().message);
    abort();
}

static inline hibernal_outcome outcome_of(hibernal_condition condition) {
    hibernal_outcome outcome;
    must(hibernal_wait(condition, &outcome));
    return outcome;
}

static inline const char *boolean(bool value) { return value ? "true" : "false"; }

static inline const char *error_code(hibernal_condition condition) {
    return hibernal_wait(condition, NULL) ? "" : strdup(hibernal_last_error().code);
}

#endif
