#include "internal.h"

bool hibernal_get_variable(const char *name, hibernal_versioned *variable) {
    *variable = (hibernal_versioned){0};
    hibernal_workflow_variables_option_tuple2_json_u64_t found;
    hibernal_workflow_types_error_t error;
    if (!hibernal_check(hibernal_workflow_variables_get(TEXT(name), &found, &error), &error))
        return false;
    if (found.is_some)
        *variable = (hibernal_versioned){hibernal_take_text(&found.val.f0), found.val.f1};
    return true;
}

bool hibernal_set_variable(const char *name, const char *json, uint64_t *version) {
    uint64_t unwanted;
    hibernal_workflow_types_error_t error;
    bool ok = hibernal_workflow_variables_set(TEXT(name), JSON(json), version ? version : &unwanted,
                                              &error);
    return hibernal_check(ok, &error);
}

bool hibernal_compare_and_set_variable(const char *name, const uint64_t *expected, const char *json,
                                       bool *was_set) {
    *was_set = false;
    hibernal_workflow_types_error_t error;
    bool ok = hibernal_workflow_variables_compare_and_set(TEXT(name), (uint64_t *)expected,
                                                          JSON(json), was_set, &error);
    return hibernal_check(ok, &error);
}
