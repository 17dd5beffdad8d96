#include "internal.h"

typedef hibernal_workflow_links_borrow_callback_options_t borrowed_options;
typedef hibernal_workflow_links_borrow_page_t borrowed_page;

static void set_response(borrowed_options options, const hibernal_link_response *response) {
    guest_tuple2_string_string_t pairs[response->header_count + 1];
    for (size_t i = 0; i < response->header_count; i++) {
        hibernal_header header = response->headers[i];
        pairs[i] = (guest_tuple2_string_string_t){*TEXT(header.name), *TEXT(header.value)};
    }
    guest_list_tuple2_string_string_t headers = {pairs, response->header_count};
    hibernal_workflow_links_method_callback_options_respond(
        options, response->status ? response->status : 200, &headers, TEXT_OR(response->body, ""));
}

static void set_options(borrowed_options options, const hibernal_callback_options *wanted) {
    if (wanted->reusable) hibernal_workflow_links_method_callback_options_reusable(options);
    if (wanted->method)
        hibernal_workflow_links_method_callback_options_method(options, TEXT(wanted->method));
    // Half of a pair goes to the host too, so that a slip cannot leave the link open.
    if (wanted->basic_auth.user || wanted->basic_auth.secret)
        hibernal_workflow_links_method_callback_options_basic_auth(
            options, TEXT_OR(wanted->basic_auth.user, ""), TEXT_OR(wanted->basic_auth.secret, ""));
    if (wanted->header_auth.header || wanted->header_auth.secret)
        hibernal_workflow_links_method_callback_options_header_auth(
            options, TEXT_OR(wanted->header_auth.header, ""), TEXT_OR(wanted->header_auth.secret, ""));
    if (wanted->signing_secret)
        hibernal_workflow_links_method_callback_options_signed(options, TEXT(wanted->signing_secret));
    if (wanted->respond) set_response(options, wanted->respond);
    if (wanted->respond_from_run)
        hibernal_workflow_links_method_callback_options_respond_from_run(options);
}

char *hibernal_callback_link(const char *name, const hibernal_callback_options *given) {
    hibernal_workflow_links_own_callback_options_t owned =
        hibernal_workflow_links_constructor_callback_options();
    borrowed_options options = {owned.__handle};
    if (given) set_options(options, given);
    text_answer out;
    bool ok = hibernal_workflow_links_callback(TEXT(name), &options, &out.text, &out.error);
    hibernal_workflow_links_callback_options_drop_own(owned);
    return hibernal_answered_text(ok, &out);
}

static void add_field(borrowed_page page, hibernal_field field) {
    if (!field.choices) {
        hibernal_workflow_links_method_page_field(page, TEXT(field.name), TEXT(field.label),
                                                  TEXT_OR(field.kind, "text"), field.required);
        return;
    }
    guest_list_string_t choices = hibernal_view_texts(field.choices);
    hibernal_workflow_links_method_page_choice(page, TEXT(field.name), TEXT(field.label), &choices,
                                               field.required);
    free(choices.ptr);
}

static hibernal_workflow_links_own_page_t new_page(const hibernal_page *wanted) {
    hibernal_workflow_links_own_page_t owned =
        hibernal_workflow_links_constructor_page(TEXT_OR(wanted->title, ""));
    borrowed_page page = {owned.__handle};
    if (wanted->description)
        hibernal_workflow_links_method_page_description(page, TEXT(wanted->description));
    for (size_t i = 0; i < wanted->field_count; i++) add_field(page, wanted->fields[i]);
    return owned;
}

char *hibernal_approval_link(const char *name, const char *approver, const hibernal_page *page) {
    hibernal_workflow_links_own_page_t owned = new_page(page);
    text_answer out;
    bool ok = hibernal_workflow_links_approval(TEXT(name), TEXT(approver),
                                               (borrowed_page){owned.__handle}, &out.text, &out.error);
    hibernal_workflow_links_page_drop_own(owned);
    return hibernal_answered_text(ok, &out);
}

char *hibernal_form_link(const char *name, const hibernal_page *page) {
    hibernal_workflow_links_own_page_t owned = new_page(page);
    text_answer out;
    bool ok = hibernal_workflow_links_form(TEXT(name), (borrowed_page){owned.__handle}, &out.text,
                                           &out.error);
    hibernal_workflow_links_page_drop_own(owned);
    return hibernal_answered_text(ok, &out);
}
