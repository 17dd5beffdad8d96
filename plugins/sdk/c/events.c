#include "internal.h"

bool hibernal_publish(const char *name, const char *key, const char *json, hibernal_condition *done) {
    answer out;
    bool ok = hibernal_workflow_events_publish(TEXT(name), TEXT(key), JSON(json), &out.condition,
                                               &out.error);
    return hibernal_give(hibernal_made(ok, &out), done);
}

bool hibernal_send_signal(const char *run, const char *name, const char *json,
                          hibernal_condition *reply) {
    answer out;
    bool ok = hibernal_workflow_events_signal(TEXT(run), TEXT(name), JSON(json), &out.condition,
                                              &out.error);
    return hibernal_give(hibernal_made(ok, &out), reply);
}

bool hibernal_report_receipt(const char *message_id, const char *type, const char *json,
                             hibernal_condition *done) {
    answer out;
    bool ok = hibernal_workflow_events_receipt(TEXT(message_id), TEXT(type), JSON(json),
                                               &out.condition, &out.error);
    return hibernal_give(hibernal_made(ok, &out), done);
}
