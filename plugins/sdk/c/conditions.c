#include "internal.h"

typedef hibernal_workflow_types_borrow_condition_t borrowed_condition;

static const hibernal_condition INVALID = {.valid = false};

hibernal_condition hibernal_made(bool ok, answer *out) {
    if (ok) return (hibernal_condition){true, out->condition.__handle};
    hibernal_take_error(&out->error);
    return INVALID;
}

bool hibernal_give(hibernal_condition condition, hibernal_condition *to) {
    if (to) {
        *to = condition;
    } else {
        hibernal_drop(condition);
    }
    return condition.valid;
}

static borrowed_condition borrow(hibernal_condition condition) {
    return (borrowed_condition){condition.handle};
}

hibernal_condition hibernal_pause(const char *length) {
    answer out;
    bool ok = hibernal_workflow_wait_pause(TEXT(length), &out.condition, &out.error);
    return hibernal_made(ok, &out);
}

hibernal_condition hibernal_pause_amount(double amount, const char *unit) {
    answer out;
    bool ok = hibernal_workflow_wait_pause_amount(amount, TEXT(unit), &out.condition, &out.error);
    return hibernal_made(ok, &out);
}

hibernal_condition hibernal_pause_random(const char *min, const char *max) {
    answer out;
    bool ok = hibernal_workflow_wait_pause_random(TEXT(min), TEXT(max), &out.condition, &out.error);
    return hibernal_made(ok, &out);
}

static hibernal_condition snooze(__typeof__(hibernal_workflow_snooze_until) *make, const char *text,
                                 const hibernal_snooze *given) {
    hibernal_snooze wanted = given ? *given : (hibernal_snooze){0};
    hibernal_workflow_snooze_own_options_t owned = hibernal_workflow_snooze_constructor_options();
    hibernal_workflow_snooze_borrow_options_t options = {owned.__handle};
    if (wanted.zone) hibernal_workflow_snooze_method_options_zone(options, TEXT(wanted.zone));
    if (wanted.modifiers)
        hibernal_workflow_snooze_method_options_modifiers(options, TEXT(wanted.modifiers));
    if (wanted.tz_offset)
        hibernal_workflow_snooze_method_options_tz_offset(options, TEXT(wanted.tz_offset));
    if (wanted.business_day) hibernal_workflow_snooze_method_options_business_day(options);
    answer out;
    bool ok = make(TEXT(text), &options, &out.condition, &out.error);
    hibernal_workflow_snooze_options_drop_own(owned);
    return hibernal_made(ok, &out);
}

hibernal_condition hibernal_until(const char *when, const hibernal_snooze *options) {
    return snooze(hibernal_workflow_snooze_until, when, options);
}

hibernal_condition hibernal_at_time(const char *time, const hibernal_snooze *options) {
    return snooze(hibernal_workflow_snooze_at_time, time, options);
}

hibernal_condition hibernal_signal(const char *name) {
    answer out;
    bool ok = hibernal_workflow_await_signal(TEXT(name), &out.condition, &out.error);
    return hibernal_made(ok, &out);
}

static hibernal_condition combine(__typeof__(hibernal_workflow_await_any) *make,
                                  const hibernal_condition *parts, size_t count, const char *timeout) {
    borrowed_condition handles[count + 1];
    for (size_t i = 0; i < count; i++) {
        if (!parts[i].valid) return INVALID;
        handles[i] = borrow(parts[i]);
    }
    hibernal_workflow_await_list_borrow_condition_t list = {handles, count};
    answer out;
    return hibernal_made(make(&list, TEXT(timeout), &out.condition, &out.error), &out);
}

hibernal_condition hibernal_any(const hibernal_condition *parts, size_t count, const char *timeout) {
    return combine(hibernal_workflow_await_any, parts, count, timeout);
}

hibernal_condition hibernal_all(const hibernal_condition *parts, size_t count, const char *timeout) {
    return combine(hibernal_workflow_await_all, parts, count, timeout);
}

static hibernal_condition change(__typeof__(hibernal_workflow_types_method_condition_timeout) *method,
                                 hibernal_condition condition, const char *text) {
    hibernal_workflow_types_error_t error;
    if (!condition.valid || method(borrow(condition), TEXT(text), &error)) return condition;
    hibernal_take_error(&error);
    hibernal_drop(condition);
    return INVALID;
}

hibernal_condition hibernal_timeout(hibernal_condition condition, const char *after) {
    return change(hibernal_workflow_types_method_condition_timeout, condition, after);
}

hibernal_condition hibernal_timeout_at(hibernal_condition condition, const char *when) {
    return change(hibernal_workflow_types_method_condition_timeout_at, condition, when);
}

hibernal_condition hibernal_continue_on_timeout(hibernal_condition condition, const char *json) {
    return change(hibernal_workflow_types_method_condition_continue_on_timeout, condition, json);
}

bool hibernal_wait(hibernal_condition condition, hibernal_outcome *outcome) {
    bool ok = hibernal_wait_and_keep(condition, outcome);
    hibernal_drop(condition);
    return ok;
}

bool hibernal_wait_and_keep(hibernal_condition condition, hibernal_outcome *outcome) {
    if (outcome) *outcome = (hibernal_outcome){0};
    if (!condition.valid) return false;
    hibernal_workflow_types_outcome_t got;
    hibernal_workflow_types_error_t error;
    bool ok = hibernal_workflow_types_method_condition_wait(borrow(condition), &got, &error);
    if (!ok) {
        hibernal_take_error(&error);
    } else if (!outcome) {
        hibernal_workflow_types_outcome_free(&got);
    } else {
        *outcome = (hibernal_outcome){
            .has_target = got.target.is_some,
            .target = got.target.is_some ? got.target.val : 0,
            .resumed_at = got.resumed_at,
            .waited_ms = got.waited_ms,
            .timed_out = got.timed_out,
            .met = got.met.len ? got.met.ptr : NULL,
            .met_count = got.met.len,
            .data = got.data.is_some ? hibernal_take_text(&got.data.val) : NULL,
        };
    }
    return ok;
}

bool hibernal_reply(hibernal_condition condition, const char *json) {
    condition = change(hibernal_workflow_types_method_condition_reply, condition, json ? json : "null");
    return hibernal_give(condition, NULL);
}

bool hibernal_refuse(hibernal_condition condition, const char *reason) {
    condition = change(hibernal_workflow_types_method_condition_refuse, condition, reason);
    return hibernal_give(condition, NULL);
}

bool hibernal_ready(hibernal_condition condition) {
    if (!condition.valid) return true;
    wasi_io_poll_own_pollable_t pollable =
        hibernal_workflow_types_method_condition_subscribe(borrow(condition));
    bool ready = wasi_io_poll_method_pollable_ready(wasi_io_poll_borrow_pollable(pollable));
    wasi_io_poll_pollable_drop_own(pollable);
    return ready;
}

void hibernal_drop(hibernal_condition condition) {
    hibernal_workflow_types_own_condition_t owned = {condition.handle};
    if (condition.valid) hibernal_workflow_types_condition_drop_own(owned);
}

void hibernal_outcome_free(hibernal_outcome *outcome) {
    free(outcome->met);
    free(outcome->data);
    *outcome = (hibernal_outcome){0};
}
