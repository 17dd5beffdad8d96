#include "server.h"

#include "checks.h"

#define SECRET "conformance"

static char *given(char *text) {
    must(text);
    return text;
}

static char *data(hibernal_condition condition) { return outcome_of(condition).data; }

static char *member(hibernal_condition condition, const char *name) {
    return hibernal_json_member(data(condition), name);
}

static char *kept_data(hibernal_condition condition) {
    hibernal_outcome outcome;
    must(hibernal_wait_and_keep(condition, &outcome));
    return outcome.data;
}

static void echo(hibernal_condition asked, const char *json) {
    must(hibernal_reply(asked, hibernal_format("{\"echo\":%s}", json)));
}

static const char *or_null(const char *text) { return text ? hibernal_json_quote(text) : "null"; }

static char *identity(void) {
    return hibernal_format("{\"attempt\":%u,\"key\":%s,\"parent\":%s}", hibernal_attempt(),
                           or_null(hibernal_business_key()), or_null(hibernal_parent_id()));
}

static hibernal_condition ask(const char *child, const char *json) {
    hibernal_condition reply;
    must(hibernal_send_signal(child, "ask", json, &reply));
    return reply;
}

static char *use_children(const char *workflow, const char *id) {
    hibernal_child_options keyed = {.key = hibernal_format("child-%s", id)};
    char *child = given(hibernal_start_child(workflow, "{\"case\":\"server-child\"}", &keyed));
    char *reply = data(ask(child, "21"));
    const char *refusal = error_code(ask(child, "22"));
    char *seen = data(hibernal_child(child));
    bool knows = !strcmp(hibernal_json_string(seen, "key"), keyed.key) &&
                 !strcmp(hibernal_json_string(seen, "parent"), id);
    char *failing = given(hibernal_start_child(workflow, "{\"case\":\"unknown\"}", NULL));
    hibernal_child_options grouped = {.group = "pair", .detached = true};
    for (int count = 1; count <= 2; count++) {
        char *input = hibernal_format("{\"case\":\"parks\",\"count\":%d,\"pause\":\"10ms\"}", count);
        must(hibernal_start_child(workflow, input, &grouped));
    }
    char *pair = data(hibernal_child_group("pair"));
    must(!hibernal_json_item(pair, 2));
    return hibernal_format(
        "{\"reply\":%s,\"refusal\":\"%s\",\"knows\":%s,\"failed\":\"%s\",\"group\":[%s,%s]}", reply,
        refusal, boolean(knows), error_code(hibernal_child(failing)),
        hibernal_json_member(hibernal_json_item(pair, 0), "result"),
        hibernal_json_member(hibernal_json_item(pair, 1), "result"));
}

static char *use_events(const char *id) {
    hibernal_condition done;
    must(hibernal_publish("paid", id, "{\"amount\":5}", NULL));
    must(hibernal_publish("paid", id, "{\"amount\":20.5}", NULL));
    must(hibernal_publish("paid", id, "{\"amount\":50}", &done));
    bool reported = data(done)[0] == '{';
    char *ping = hibernal_format("ping-%s", id);
    must(hibernal_publish(ping, NULL, "{\"n\":1}", NULL));
    hibernal_event_field amount = {"amount", "integer"};
    hibernal_event_options large = {id, &amount, 1, "event.amount > 10"};
    char *paid = data(hibernal_event("paid", &large));
    return hibernal_format("{\"reported\":%s,\"paid\":%s,\"ping\":%s}", boolean(reported), paid,
                           data(hibernal_event(ping, NULL)));
}

static hibernal_versioned get(const char *name) {
    hibernal_versioned variable;
    must(hibernal_get_variable(name, &variable));
    return variable;
}

static const char *swap(const char *name, const uint64_t *expected, const char *json) {
    bool was_set;
    must(hibernal_compare_and_set_variable(name, expected, json, &was_set));
    return boolean(was_set);
}

static char *use_variables(const char *name) {
    bool unset = !get(name).value;
    const char *created = swap(name, NULL, "1");
    const char *created_again = swap(name, NULL, "9");
    uint64_t first = get(name).version, second;
    hibernal_condition next = hibernal_variable(name, NULL);
    must(hibernal_set_variable(name, "2", &second));
    char *changed = member(next, "value");
    char *changed_since = member(hibernal_variable(name, &first), "value");
    const char *stale = swap(name, &first, "9");
    const char *fresh = swap(name, &second, "3");
    return hibernal_format(
        "{\"unset\":%s,\"created\":[%s,%s],\"changed\":[%s,%s],\"swapped\":[%s,%s],\"value\":%s}",
        boolean(unset), created, created_again, changed, changed_since, stale, fresh, get(name).value);
}

static bool use_mail(const char *id) {
    hibernal_mail mail = {
        .subject = hibernal_format("Conformance %s", id),
        .sender = "sender@example.com",
        .to = HIBERNAL_LIST("to@example.com"),
        .cc = HIBERNAL_LIST("cc@example.com"),
        .bcc = HIBERNAL_LIST("bcc@example.com"),
        .reply_to = "replies@example.com",
        .text = "plain words",
        .html = "<p>rich words</p>",
        .attachments = &(hibernal_attachment){"bytes.bin", "application/octet-stream", "\0\1\xff", 3},
        .attachment_count = 1,
    };
    hibernal_condition accepted;
    char *message_id = given(hibernal_send_mail(&mail, &accepted));
    outcome_of(accepted);
    return *message_id;
}

static char *use_receipts(const char *message_id) {
    hibernal_condition done;
    must(hibernal_track_message(message_id));
    must(hibernal_report_receipt(message_id, "opened", NULL, NULL));
    must(hibernal_report_receipt(message_id, "delivered", "{\"code\":250}", &done));
    outcome_of(done);
    char *receipt = data(hibernal_receipt(message_id, HIBERNAL_LIST("bounced", "delivered")));
    return hibernal_format("[%s,%s]", hibernal_json_member(receipt, "type"),
                           hibernal_json_member(receipt, "data"));
}

static void label(const char *name, char *url) { must(hibernal_set_label(name, given(url))); }

static void mint_links(void) {
    hibernal_callback_options hook = {
        .reusable = true,
        .method = "PUT",
        .basic_auth = {"ada", SECRET},
        .respond = &(hibernal_link_response){202, &(hibernal_header){"x-hook", "taken"}, 1, "thanks"},
    };
    hibernal_callback_options asking = {.header_auth = {"x-key", SECRET}, .respond_from_run = true};
    hibernal_callback_options signing = {.signing_secret = SECRET};
    hibernal_page approval = {.title = "Ship it?", .description = "Order 7"};
    hibernal_field fields[] = {
        {.name = "age", .label = "Age", .kind = "integer", .required = true},
        {.name = "size", .label = "Size", .choices = HIBERNAL_LIST("small", "large")},
    };
    hibernal_page form = {.title = "Details", .fields = fields, .field_count = 2};
    label("plain", hibernal_callback_link("plain", NULL));
    label("hook", hibernal_callback_link("hook", &hook));
    label("ask", hibernal_callback_link("ask", &asking));
    label("signed", hibernal_callback_link("signed", &signing));
    label("approval", hibernal_approval_link("approval", "ada", &approval));
    label("form", hibernal_form_link("form", &form));
    must(hibernal_set_status("links"));
}

static char *use_links(void) {
    mint_links();
    const char *names[] = {"plain", "hook", "hook", "signed"}, *bodies[4];
    for (int i = 0; i < 4; i++) bodies[i] = member(hibernal_link(names[i]), "body");
    hibernal_condition asked = hibernal_link("ask");
    echo(asked, hibernal_json_member(kept_data(asked), "body"));
    char *approval = data(hibernal_link("approval"));
    return hibernal_format("{\"bodies\":[%s,%s,%s,%s],\"approval\":%s,\"form\":%s}", bodies[0],
                           bodies[1], bodies[2], bodies[3], approval, data(hibernal_link("form")));
}

char *server_parent(const char *workflow) {
    char *id = hibernal_run_id();
    must(hibernal_set_label("scratch", "soon gone"));
    must(hibernal_set_label("scratch", NULL));
    char *children = use_children(workflow, id);
    char *events = use_events(id);
    char *variables = use_variables(hibernal_format("count:%s", id));
    size_t secret = strlen(given(hibernal_secret(SECRET)));
    bool mail = use_mail(id);
    char *receipt = use_receipts(hibernal_format("provider-%s", id));
    return hibernal_format("{\"run\":%s,\"children\":%s,\"events\":%s,\"variables\":%s,"
                           "\"secret\":%zu,\"mail\":%s,\"receipt\":%s,\"links\":%s}",
                           identity(), children, events, variables, secret, boolean(mail), receipt,
                           use_links());
}

char *server_child(void) {
    hibernal_condition first = hibernal_signal("ask");
    echo(first, kept_data(first));
    hibernal_condition second = hibernal_signal("ask");
    kept_data(second);
    must(hibernal_refuse(second, "once is enough"));
    return identity();
}

char *server_cancelled(void) {
    must(hibernal_set_status("waiting"));
    if (!hibernal_wait(hibernal_signal("never"), NULL)) {
        if (!hibernal_cancelled()) return NULL;
        must(hibernal_set_status("cleaned up"));
    }
    return strdup("null");
}
