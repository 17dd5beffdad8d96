// Waits for what happens elsewhere.

#include "internal.h"

hibernal_condition hibernal_event(const char *name, const hibernal_event_options *given) {
    hibernal_event_options wanted = given ? *given : (hibernal_event_options){0};
    hibernal_workflow_await_own_event_options_t owned =
        hibernal_workflow_await_constructor_event_options();
    hibernal_workflow_await_borrow_event_options_t options = {owned.__handle};
    if (wanted.key) hibernal_workflow_await_method_event_options_key(options, TEXT(wanted.key));
    for (size_t i = 0; i < wanted.field_count; i++)
        hibernal_workflow_await_method_event_options_field(options, TEXT(wanted.fields[i].name),
                                                           TEXT(wanted.fields[i].kind));
    if (wanted.filter)
        hibernal_workflow_await_method_event_options_filter(options, TEXT(wanted.filter));
    answer out;
    bool ok = hibernal_workflow_await_event(TEXT(name), &options, &out.condition, &out.error);
    hibernal_workflow_await_event_options_drop_own(owned);
    return hibernal_made(ok, &out);
}

hibernal_condition hibernal_receipt(const char *message_id, const char *const *types) {
    guest_list_string_t list = hibernal_view_texts(types);
    answer out;
    bool ok = hibernal_workflow_await_receipt(TEXT(message_id), &list, &out.condition, &out.error);
    free(list.ptr);
    return hibernal_made(ok, &out);
}

static hibernal_condition named(__typeof__(hibernal_workflow_await_link) *make, const char *name) {
    answer out;
    return hibernal_made(make(TEXT(name), &out.condition, &out.error), &out);
}

hibernal_condition hibernal_link(const char *name) {
    return named(hibernal_workflow_await_link, name);
}

hibernal_condition hibernal_child(const char *id) {
    return named(hibernal_workflow_await_child, id);
}

hibernal_condition hibernal_child_group(const char *group) {
    return named(hibernal_workflow_await_children, group);
}

hibernal_condition hibernal_variable(const char *name, const uint64_t *after_version) {
    answer out;
    bool ok = hibernal_workflow_await_variable(TEXT(name), (uint64_t *)after_version,
                                               &out.condition, &out.error);
    return hibernal_made(ok, &out);
}
