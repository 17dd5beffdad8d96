#include "internal.h"

char *hibernal_start_child(const char *workflow, const char *input,
                           const hibernal_child_options *given) {
    hibernal_child_options wanted = given ? *given : (hibernal_child_options){0};
    hibernal_workflow_children_own_options_t owned = hibernal_workflow_children_constructor_options();
    hibernal_workflow_children_borrow_options_t options = {owned.__handle};
    if (wanted.key) hibernal_workflow_children_method_options_key(options, TEXT(wanted.key));
    if (wanted.group) hibernal_workflow_children_method_options_group(options, TEXT(wanted.group));
    if (wanted.detached) hibernal_workflow_children_method_options_detached(options);
    text_answer out;
    bool ok = hibernal_workflow_children_start(TEXT(workflow), JSON(input), &options, &out.text,
                                               &out.error);
    hibernal_workflow_children_options_drop_own(owned);
    return hibernal_answered_text(ok, &out);
}
