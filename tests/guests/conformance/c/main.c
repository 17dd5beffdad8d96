// See ../README.md for each case's input and output. It frees nothing that it makes once.

#include <inttypes.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "checks.h"
#include "hibernal.h"
#include "server.h"

#define KEEP_FRAME __attribute__((noinline, disable_tail_calls))

static const char *length;

static void wait(void) { must(hibernal_wait(hibernal_pause(length), NULL)); }

KEEP_FRAME static int recurse(int depth) {
    if (depth == 0) return 0;
    int below = recurse(depth - 1);
    wait();
    return depth + below;
}

KEEP_FRAME static void each_square(void (*take)(int square, int *total), int *total) {
    for (int n = 1; n <= 3; n++) {
        wait();
        take(n * n, total);
    }
}

static void add_square(int square, int *total) {
    *total += square;
    printf("generator %d\n", square);
}

KEEP_FRAME static void wait_and_jump(jmp_buf handler) {
    puts("try");
    wait();
    longjmp(handler, 1);
}

static int guarded(void) {
    volatile int cleanups = 0;
    jmp_buf handler;
    if (setjmp(handler) == 0) wait_and_jump(handler);
    cleanups++;
    puts("cleanup");
    wait();
    puts("caught boom");
    return cleanups;
}

static char *scenario(const char *url) {
    hibernal_response got, posted;
    if (!hibernal_http(&(hibernal_request){.url = url}, &got)) return NULL;
    printf("get %d\n", got.status);
    int total = 0;
    for (int lap = 1; lap <= 3; lap++) {
        wait();
        total += lap;
        printf("loop %d\n", lap);
    }
    int below = recurse(3);
    total += below;
    printf("recursion %d\n", below);
    each_square(add_square, &total);
    int cleanups = guarded();
    char *body = hibernal_format("{\"total\":%d}", total);
    hibernal_header type = {"content-type", "application/json"};
    if (!hibernal_http(&(hibernal_request){"POST", url, &type, 1, body, strlen(body)}, &posted)) return NULL;
    printf("post %d\n", posted.status);
    return hibernal_format("{\"get\":%s,\"post\":%s,\"total\":%d,\"cleanups\":%d}",
                           hibernal_json_quote(got.body), hibernal_json_quote(posted.body), total, cleanups);
}

KEEP_FRAME static char *inner(bool retryable) {
    if (retryable) return hibernal_fail_retryable("the order is lost");
    fputs("the order is lost\n", stderr);
    abort();
}

KEEP_FRAME static char *middle(bool retryable) { return inner(retryable); }

KEEP_FRAME static char *outer(bool retryable) { return middle(retryable); }

static char *concurrent(void) {
    hibernal_condition racers[] = {hibernal_signal("go"), hibernal_pause(length)};
    const char *race = outcome_of(hibernal_any(racers, 2, "520w")).met[0] == 0 ? "signal" : "pause";
    hibernal_drop(racers[0]);
    hibernal_drop(racers[1]);
    printf("race %s\n", race);

    int units[] = {3, 1, 2}, order[3];
    hibernal_condition sleepers[3];
    for (int i = 0; i < 3; i++) sleepers[i] = hibernal_pause_amount(300 * units[i], "milliseconds");
    for (size_t left = 3; left > 0; left--) {
        uint32_t woken = outcome_of(hibernal_any(sleepers, left, "1h")).met[0];
        printf("woke %d\n", order[3 - left] = units[woken]);
        hibernal_drop(sleepers[woken]);
        sleepers[woken] = sleepers[left - 1];
        units[woken] = units[left - 1];
    }

    puts("waiting");
    // Not `all`: it needs a timeout, which a skipping clock would reach before the signal came.
    hibernal_condition go = hibernal_signal("go");
    wait();
    return hibernal_format("{\"race\":\"%s\",\"order\":[%d,%d,%d],\"payload\":%s}", race, order[0],
                           order[1], order[2], outcome_of(go).data);
}

static const char *was_due(hibernal_condition condition) {
    hibernal_outcome outcome = outcome_of(condition);
    return boolean(outcome.has_target && outcome.target <= outcome.resumed_at && outcome.waited_ms >= 10);
}

static const char *met(hibernal_condition condition) {
    hibernal_outcome outcome = outcome_of(condition);
    const char *list = "";
    for (size_t i = 0; i < outcome.met_count; i++)
        list = hibernal_format("%s%s%" PRIu32, list, i ? "," : "", outcome.met[i]);
    return list;
}

static char *api(void) {
    hibernal_log("info", "api");
    hibernal_checkpoint();
    must(hibernal_set_deadline("30d"));
    char *key = hibernal_idempotency_key("a");
    bool keys = !strcmp(key, hibernal_idempotency_key("a")) && strcmp(key, hibernal_idempotency_key("b"));
    const char *fixed = was_due(hibernal_pause("10ms"));
    const char *amount = was_due(hibernal_pause_amount(0.01, "seconds"));
    const char *drawn = was_due(hibernal_pause_random("10ms", "20ms"));
    hibernal_snooze moves = {.zone = "Europe/Paris", .modifiers = "+1h", .tz_offset = "60"};
    int64_t until = outcome_of(hibernal_until("2020-01-01 00:00", &moves)).target;
    hibernal_snooze weekday = {.zone = "UTC", .business_day = true};
    const char *morning = error_code(hibernal_timeout(hibernal_at_time("09:00", &weekday), "10ms"));
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    char *soon = hibernal_format("%lld", now.tv_sec * 1000LL + now.tv_nsec / 1000000 + 300);
    hibernal_outcome late =
        outcome_of(hibernal_continue_on_timeout(hibernal_timeout_at(hibernal_signal("never"), soon), "7"));
    hibernal_condition either[] = {hibernal_signal("never"), hibernal_pause("10ms")};
    must(!hibernal_ready(either[0]));
    const char *any = met(hibernal_any(either, 2, "1h"));
    hibernal_condition both[] = {hibernal_pause("20ms"), hibernal_pause("10ms")};
    const char *all = met(hibernal_all(both, 2, "1h"));
    return hibernal_format(
        "{\"id\":%s,\"input\":%s,\"keys\":%s,\"pauses\":[%s,%s,%s],\"until\":%" PRId64 ","
        "\"at_time\":\"%s\",\"default\":%s,\"any\":[%s],\"all\":[%s],\"refused\":\"%s\"}",
        hibernal_json_quote(hibernal_run_id()), hibernal_json_member(hibernal_input(), "case"),
        boolean(keys), fixed, amount, drawn, until, morning, late.timed_out ? late.data : "null", any,
        all, error_code(hibernal_pause("soon")));
}

char *hibernal_step(const char *input) {
    const char *name = hibernal_json_string(input, "case");
    length = hibernal_json_string(input, "pause");
    if (!name) return hibernal_fail("the input has no case");
    if (!strcmp(name, "scenario")) return scenario(hibernal_json_string(input, "url"));
    if (!strcmp(name, "concurrent")) return concurrent();
    if (!strcmp(name, "api")) return api();
    if (!strcmp(name, "server")) return server_parent(hibernal_json_string(input, "workflow"));
    if (!strcmp(name, "server-child")) return server_child();
    if (!strcmp(name, "cancelled")) return server_cancelled();
    if (!strcmp(name, "fail")) {
        const char *retryable = hibernal_json_member(input, "retryable");
        wait();
        puts("failing");
        return outer(retryable && !strcmp(retryable, "true"));
    }
    if (!strcmp(name, "handover")) {
        wait();
        puts("handing over");
        return hibernal_handover("{\"case\":\"handed-over\",\"count\":7}");
    }
    if (!strcmp(name, "handed-over"))
        return hibernal_format("{\"handed_over\":%s}", hibernal_json_member(hibernal_input(), "count"));
    if (!strcmp(name, "parks")) {
        int count = atoi(hibernal_json_member(input, "count"));
        for (int park = 0; park < count; park++) wait();
        return hibernal_format("{\"parks\":%d}", count);
    }
    return hibernal_fail("no such case: %s", name);
}
