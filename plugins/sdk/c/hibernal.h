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

// Text

char *hibernal_format(const char *format, ...) HIBERNAL_PRINTF(1);
// The JSON text of an object's member, or NULL. Escapes in names are not decoded.
char *hibernal_json_member(const char *json, const char *name);
// A member that is a string, without its quotes but still escaped, or NULL.
char *hibernal_json_string(const char *json, const char *name);
// Text as a JSON string, quotes included.
char *hibernal_json_quote(const char *text);

#endif
