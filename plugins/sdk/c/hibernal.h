// The hibernal SDK for steps in C. A plugin that includes this defines hibernal_step.
//
// A call that fails gives false, NULL or an invalid condition, and sets
// hibernal_last_error. An invalid condition fails every call that it is passed to,
// and leaves that error as it was, so calls can be nested and checked once.
// Durations are text such as "250ms" or "2h30m". The caller frees every char *.

#ifndef HIBERNAL_H
#define HIBERNAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HIBERNAL_PRINTF(at) __attribute__((format(printf, at, at + 1)))

// Takes JSON and gives JSON from malloc. NULL fails the step with the last error.
char *hibernal_step(const char *input);

// Errors

typedef struct {
    const char *code; // Stable, such as "invalid-time" or "timed-out".
    const char *message;
} hibernal_error;

// It is valid until the next error.
hibernal_error hibernal_last_error(void);
// Whether the last error is that the run was cancelled during a wait.
bool hibernal_cancelled(void);

// Sets the last error and gives NULL: `return hibernal_fail("no such order: %d", id);`
#define hibernal_fail(...) hibernal_fail_at(__func__, __FILE__, __LINE__, false, __VA_ARGS__)
#define hibernal_fail_retryable(...) hibernal_fail_at(__func__, __FILE__, __LINE__, true, __VA_ARGS__)
char *hibernal_fail_at(const char *function, const char *file, int line, bool retryable,
                       const char *format, ...) HIBERNAL_PRINTF(5);

// Conditions

// Something to wait for. Its time counts from when it was made.
typedef struct {
    bool valid;
    int32_t handle;
} hibernal_condition;

// Instants are milliseconds since 1970.
typedef struct {
    bool has_target;
    int64_t target; // When a pause or snooze was due, or when any other wait would time out.
    int64_t resumed_at;
    uint64_t waited_ms;
    bool timed_out; // True only after hibernal_continue_on_timeout.
    uint32_t *met;  // For any and all: the positions of the conditions that were met.
    size_t met_count;
    char *data; // The JSON that arrived, or NULL.
} hibernal_outcome;

// Any of these may be NULL or false.
typedef struct {
    const char *zone;      // An IANA zone. The tenant's is the default.
    const char *modifiers; // For until: terms such as "+1d -30m".
    const char *tz_offset; // For until: seconds, "ACCOUNT" or "ACCOUNT_UTC".
    bool business_day;     // For at_time: Monday to Friday only.
} hibernal_snooze;

// NULL lengths are one second, or one to two seconds.
hibernal_condition hibernal_pause(const char *length);
hibernal_condition hibernal_pause_amount(double amount, const char *unit);
hibernal_condition hibernal_pause_random(const char *min, const char *max);
hibernal_condition hibernal_until(const char *when, const hibernal_snooze *options);
hibernal_condition hibernal_at_time(const char *time, const hibernal_snooze *options);
hibernal_condition hibernal_signal(const char *name);

// The parts stay the caller's. Wait on one that was met for its own outcome.
hibernal_condition hibernal_any(const hibernal_condition *parts, size_t count, const char *timeout);
hibernal_condition hibernal_all(const hibernal_condition *parts, size_t count, const char *timeout);

// Each gives the condition back, or drops it and gives an invalid one.
hibernal_condition hibernal_timeout(hibernal_condition condition, const char *after);
hibernal_condition hibernal_timeout_at(hibernal_condition condition, const char *when);
hibernal_condition hibernal_continue_on_timeout(hibernal_condition condition, const char *json);

// Parks the run until the condition is met, then drops it. `outcome` may be NULL.
bool hibernal_wait(hibernal_condition condition, hibernal_outcome *outcome);
// As hibernal_wait, but the caller then replies, refuses or drops it.
bool hibernal_wait_and_keep(hibernal_condition condition, hibernal_outcome *outcome);
// Each answers the sender of the signal, or the caller of the link, that met the condition,
// and drops it. The answer leaves when the run next commits.
bool hibernal_reply(hibernal_condition condition, const char *json);
bool hibernal_refuse(hibernal_condition condition, const char *reason);
// Whether hibernal_wait would return now.
bool hibernal_ready(hibernal_condition condition);
// For one that is not waited for. It takes no message.
void hibernal_drop(hibernal_condition condition);
void hibernal_outcome_free(hibernal_outcome *outcome);

// The run

char *hibernal_run_id(void);
char *hibernal_input(void);
// A key for an outside service, the same for this run and name on every attempt.
char *hibernal_idempotency_key(const char *name);
// `level` is "debug", "info", "warn" or "error".
void hibernal_log(const char *level, const char *message);
// Commits the run and renews its CPU budget.
void hibernal_checkpoint(void);
bool hibernal_set_deadline(const char *after);
// Starts the newest version with `input`, as the same run. If refused, it gives NULL.
char *hibernal_handover(const char *input);
// Counts from 1.
uint32_t hibernal_attempt(void);
// Each is NULL if the run has none, which is not an error.
char *hibernal_business_key(void);
char *hibernal_parent_id(void);
// These can be read and searched without waking the run. A NULL value removes the label.
bool hibernal_set_status(const char *status);
bool hibernal_set_label(const char *name, const char *value);

// HTTP. Bodies are held whole, and redirects are not followed.

typedef struct {
    const char *name, *value;
} hibernal_header;

typedef struct {
    const char *method; // GET if NULL.
    const char *url;
    const hibernal_header *headers;
    size_t header_count;
    const void *body;
    size_t body_size;
} hibernal_request;

typedef struct {
    uint16_t status;
    hibernal_header *headers;
    size_t header_count;
    char *body; // A NUL follows it.
    size_t body_size;
} hibernal_response;

// Parks the run until the whole response has come. Any status is a success.
bool hibernal_http(const hibernal_request *request, hibernal_response *response);
void hibernal_response_free(hibernal_response *response);

// In the rest, options and their members may be NULL or zero, and NULL for JSON is null.
// What a call starts or sends leaves when the run next commits. Where it has a condition to
// give, pass NULL to go without.

// A list of text, which ends with NULL: `.to = HIBERNAL_LIST("ada@example.com")`.
#define HIBERNAL_LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

// Events and signals

typedef struct {
    const char *name;
    // "text", "number", "integer", "boolean", "object", "list" or "any", then "?" if optional.
    const char *kind;
} hibernal_event_field;

// An event that these turn down stays for other waits.
typedef struct {
    const char *key; // Matched in place of the run's business key.
    const hibernal_event_field *fields;
    size_t field_count;
    const char *filter; // A Jinja expression such as "event.amount >= input.total".
} hibernal_event_options;

// An event published after this run started, with its key or with none.
hibernal_condition hibernal_event(const char *name, const hibernal_event_options *options);
// `key` may be NULL. The data of `done` says what the event did.
bool hibernal_publish(const char *name, const char *key, const char *json, hibernal_condition *done);
// The data of `reply` is the other run's. If it refuses, the error is "refused".
bool hibernal_send_signal(const char *run, const char *name, const char *json,
                          hibernal_condition *reply);

// Children

typedef struct {
    const char *key;   // The child's business key.
    const char *group; // For hibernal_child_group.
    bool detached;     // The child goes on if its parent is cancelled or halted.
} hibernal_child_options;

// Gives the child's id.
char *hibernal_start_child(const char *workflow, const char *input,
                           const hibernal_child_options *options);
// The data is its result, or else the error is "child-failed".
hibernal_condition hibernal_child(const char *id);
// The data lists {"id", "status", "result", "failure"}.
hibernal_condition hibernal_child_group(const char *group);

// Variables and secrets, which a tenant's runs share

typedef struct {
    char *value; // JSON, or NULL if the variable is unset.
    uint64_t version;
} hibernal_versioned;

bool hibernal_get_variable(const char *name, hibernal_versioned *variable);
// Commits the run. `version` may be NULL.
bool hibernal_set_variable(const char *name, const char *json, uint64_t *version);
// Sets it only if its version is still `expected`. NULL expects it to be unset.
bool hibernal_compare_and_set_variable(const char *name, const uint64_t *expected, const char *json,
                                       bool *was_set);
// A version after this one, or after the present one if NULL. The data is {"value", "version"}.
hibernal_condition hibernal_variable(const char *name, const uint64_t *after_version);
char *hibernal_secret(const char *name);
// Text for an HTTP header's value, which the host replaces with the secret as it sends.
char *hibernal_secret_reference(const char *name);

// Mail and receipts

typedef struct {
    const char *file_name, *media_type;
    const void *content;
    size_t size;
} hibernal_attachment;

typedef struct {
    const char *subject;
    const char *const *to, *const *cc, *const *bcc; // Each is a HIBERNAL_LIST.
    const char *sender;                             // The host's address if NULL.
    const char *reply_to, *text, *html;
    const hibernal_attachment *attachments;
    size_t attachment_count;
} hibernal_mail;

// Gives the message's id. `accepted` is met when the mail server has taken it.
char *hibernal_send_mail(const hibernal_mail *mail, hibernal_condition *accepted);
// Claims the id of a message sent through a provider's API, to wait for its receipts.
bool hibernal_track_message(const char *message_id);
// `types` is a HIBERNAL_LIST, or NULL for any. The data is {"message_id", "type", "data"}.
hibernal_condition hibernal_receipt(const char *message_id, const char *const *types);
// Passes on what a provider's own webhook said. `done` is as for hibernal_publish.
bool hibernal_report_receipt(const char *message_id, const char *type, const char *json,
                             hibernal_condition *done);

// Links: unguessable URLs that resume this run

typedef struct {
    uint16_t status; // 200 if zero.
    const hibernal_header *headers;
    size_t header_count;
    const char *body;
} hibernal_link_response;

// Each secret is the name of one, never its value.
typedef struct {
    bool reusable;      // Resumes successive waits in order.
    const char *method; // POST if NULL. With GET, opening the link is enough.
    struct {
        const char *user, *secret;
    } basic_auth;
    struct {
        const char *header, *secret;
    } header_auth;
    const char *signing_secret; // Callers sign as Standard Webhooks does.
    const hibernal_link_response *respond;
    bool respond_from_run; // The caller waits for hibernal_reply, which is then the body.
} hibernal_callback_options;

typedef struct {
    const char *name, *label;
    // "text" if NULL, or "long-text", "email", "number", "integer", "boolean" or "date".
    const char *kind;
    const char *const *choices; // A HIBERNAL_LIST, in place of `kind`.
    bool required;
} hibernal_field;

typedef struct {
    const char *title, *description;
    const hibernal_field *fields; // For a form.
    size_t field_count;
} hibernal_page;

// Each gives a URL. Mint an approval for each approver, or one with NULL.
char *hibernal_callback_link(const char *name, const hibernal_callback_options *options);
char *hibernal_approval_link(const char *name, const char *approver, const hibernal_page *page);
char *hibernal_form_link(const char *name, const hibernal_page *page);
// A use of the link last minted under this name. The data is {"method", "query", "headers", "body"}
// for a callback, {"approved", "comment", "approver"} for an approval, and its fields for a form.
hibernal_condition hibernal_link(const char *name);

// Text

char *hibernal_format(const char *format, ...) HIBERNAL_PRINTF(1);
// The JSON text of an object's member, or NULL. Escapes in names are not decoded.
char *hibernal_json_member(const char *json, const char *name);
// The JSON text of an array's item, or NULL.
char *hibernal_json_item(const char *json, size_t position);
// A member that is a string, without its quotes but still escaped, or NULL.
char *hibernal_json_string(const char *json, const char *name);
// Text as a JSON string, quotes included.
char *hibernal_json_quote(const char *text);

#endif
