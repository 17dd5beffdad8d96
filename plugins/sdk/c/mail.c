#include "internal.h"

typedef hibernal_workflow_mail_borrow_message_t borrowed_message;

static void add_each(__typeof__(hibernal_workflow_mail_method_message_to) *add,
                     borrowed_message message, const char *const *addresses) {
    for (; addresses && *addresses; addresses++) add(message, TEXT(*addresses));
}

static void compose(borrowed_message message, const hibernal_mail *mail) {
    add_each(hibernal_workflow_mail_method_message_to, message, mail->to);
    add_each(hibernal_workflow_mail_method_message_cc, message, mail->cc);
    add_each(hibernal_workflow_mail_method_message_bcc, message, mail->bcc);
    if (mail->sender) hibernal_workflow_mail_method_message_sender(message, TEXT(mail->sender));
    if (mail->reply_to) hibernal_workflow_mail_method_message_reply_to(message, TEXT(mail->reply_to));
    if (mail->text) hibernal_workflow_mail_method_message_text(message, TEXT(mail->text));
    if (mail->html) hibernal_workflow_mail_method_message_html(message, TEXT(mail->html));
    for (size_t i = 0; i < mail->attachment_count; i++) {
        hibernal_attachment file = mail->attachments[i];
        guest_list_u8_t content = {(uint8_t *)file.content, file.size};
        hibernal_workflow_mail_method_message_attach(message, TEXT(file.file_name),
                                                     TEXT(file.media_type), &content);
    }
}

char *hibernal_send_mail(const hibernal_mail *mail, hibernal_condition *accepted) {
    hibernal_workflow_mail_own_message_t owned =
        hibernal_workflow_mail_constructor_message(TEXT_OR(mail->subject, ""));
    borrowed_message message = {owned.__handle};
    compose(message, mail);
    hibernal_workflow_mail_tuple2_string_own_condition_t sent = {0};
    answer out;
    bool ok = hibernal_workflow_mail_send(message, &sent, &out.error);
    hibernal_workflow_mail_message_drop_own(owned);
    out.condition = sent.f1;
    return hibernal_give(hibernal_made(ok, &out), accepted) ? hibernal_take_text(&sent.f0) : NULL;
}

bool hibernal_track_message(const char *message_id) {
    hibernal_workflow_types_error_t error;
    return hibernal_check(hibernal_workflow_mail_track(TEXT(message_id), &error), &error);
}
