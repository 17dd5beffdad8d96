#include <stdio.h>

#include "internal.h"

// A write is the most that WASI takes in one blocking call.
enum { READ_BYTES = 65536, WRITE_BYTES = 4096 };

// These are in the order of wasi:http's variants.
static const char *const METHODS[] = {"GET",     "HEAD",    "POST",  "PUT",  "DELETE",
                                      "CONNECT", "OPTIONS", "TRACE", "PATCH"};
static const char *const ERROR_CODES[] = {
    "DNS-timeout", "DNS-error", "destination-not-found", "destination-unavailable",
    "destination-IP-prohibited", "destination-IP-unroutable", "connection-refused",
    "connection-terminated", "connection-timeout", "connection-read-timeout",
    "connection-write-timeout", "connection-limit-reached", "TLS-protocol-error",
    "TLS-certificate-error", "TLS-alert-received", "HTTP-request-denied",
    "HTTP-request-length-required", "HTTP-request-body-size", "HTTP-request-method-invalid",
    "HTTP-request-URI-invalid", "HTTP-request-URI-too-long", "HTTP-request-header-section-size",
    "HTTP-request-header-size", "HTTP-request-trailer-section-size",
    "HTTP-request-trailer-size", "HTTP-response-incomplete",
    "HTTP-response-header-section-size", "HTTP-response-header-size", "HTTP-response-body-size",
    "HTTP-response-trailer-section-size", "HTTP-response-trailer-size",
    "HTTP-response-transfer-coding", "HTTP-response-content-coding", "HTTP-response-timeout",
    "HTTP-upgrade-failed", "HTTP-protocol-error", "loop-detected", "configuration-error",
    "internal-error",
};

static bool fail(const char *cause) {
    hibernal_set_error("http", strdup(cause));
    return false;
}

static bool fail_with_code(wasi_http_types_error_code_t *code) {
    if (code->tag == WASI_HTTP_TYPES_ERROR_CODE_INTERNAL_ERROR && code->val.internal_error.is_some) {
        hibernal_set_error("http", hibernal_take_text(&code->val.internal_error.val));
        return false;
    }
    fail(ERROR_CODES[code->tag]);
    wasi_http_types_error_code_free(code);
    return false;
}

static bool fail_in_stream(wasi_io_streams_stream_error_t *error) {
    if (error->tag == WASI_IO_STREAMS_STREAM_ERROR_CLOSED) return fail("the stream is closed");
    wasi_io_error_own_error_t cause = error->val.last_operation_failed;
    guest_string_t text;
    wasi_io_error_method_error_to_debug_string(wasi_io_error_borrow_error(cause), &text);
    wasi_io_error_error_drop_own(cause);
    hibernal_set_error("http", hibernal_take_text(&text));
    return false;
}

static bool set_method(wasi_http_types_borrow_outgoing_request_t outgoing, const char *name) {
    wasi_http_types_method_t method = {.val.other = *TEXT(name)};
    while (method.tag < WASI_HTTP_TYPES_METHOD_OTHER && strcmp(METHODS[method.tag], name)) method.tag++;
    return wasi_http_types_method_outgoing_request_set_method(outgoing, &method);
}

static bool set_url(wasi_http_types_borrow_outgoing_request_t outgoing, const char *url) {
    bool secure = strncmp(url, "https://", 8) == 0;
    if (!secure && strncmp(url, "http://", 7) != 0) return false;
    wasi_http_types_scheme_t scheme = {.tag = secure ? WASI_HTTP_TYPES_SCHEME_HTTPS
                                                     : WASI_HTTP_TYPES_SCHEME_HTTP};
    const char *host = strstr(url, "//") + 2;
    guest_string_t authority = {(uint8_t *)host, strcspn(host, "/?#")};
    const char *rest = host + authority.len;
    char *path = hibernal_format("%s%.*s", *rest == '/' ? "" : "/", (int)strcspn(rest, "#"), rest);
    bool ok = wasi_http_types_method_outgoing_request_set_scheme(outgoing, &scheme) &&
              wasi_http_types_method_outgoing_request_set_authority(outgoing, &authority) &&
              wasi_http_types_method_outgoing_request_set_path_with_query(outgoing, TEXT(path));
    free(path);
    return ok;
}

static bool describe(const hibernal_request *request, wasi_http_types_own_outgoing_request_t *made) {
    wasi_http_types_own_fields_t fields = wasi_http_types_constructor_fields();
    for (size_t i = 0; i < request->header_count; i++) {
        hibernal_header header = request->headers[i];
        wasi_http_types_field_value_t value = {(uint8_t *)header.value, strlen(header.value)};
        wasi_http_types_header_error_t error;
        if (!wasi_http_types_method_fields_append(wasi_http_types_borrow_fields(fields),
                                                  TEXT(header.name), &value, &error)) {
            wasi_http_types_fields_drop_own(fields);
            return fail("a header is invalid or forbidden");
        }
    }
    *made = wasi_http_types_constructor_outgoing_request(fields);
    wasi_http_types_borrow_outgoing_request_t outgoing = wasi_http_types_borrow_outgoing_request(*made);
    if (set_method(outgoing, request->method) && set_url(outgoing, request->url)) return true;
    wasi_http_types_outgoing_request_drop_own(*made);
    return fail("the method or the URL is invalid");
}

// Takes over the body.
static bool send_body(wasi_http_types_own_outgoing_body_t body, const uint8_t *content, size_t size) {
    wasi_io_streams_own_output_stream_t stream;
    wasi_http_types_method_outgoing_body_write(wasi_http_types_borrow_outgoing_body(body), &stream);
    wasi_io_streams_stream_error_t error;
    bool ok = true;
    for (size_t sent = 0; ok && sent < size; sent += WRITE_BYTES) {
        guest_list_u8_t chunk = {(uint8_t *)content + sent,
                                 size - sent < WRITE_BYTES ? size - sent : WRITE_BYTES};
        ok = wasi_io_streams_method_output_stream_blocking_write_and_flush(
            wasi_io_streams_borrow_output_stream(stream), &chunk, &error);
    }
    wasi_io_streams_output_stream_drop_own(stream);
    if (!ok) {
        wasi_http_types_outgoing_body_drop_own(body);
        return fail_in_stream(&error);
    }
    wasi_http_types_error_code_t code;
    return wasi_http_types_static_outgoing_body_finish(body, NULL, &code) || fail_with_code(&code);
}

static void read_headers(wasi_http_types_borrow_incoming_response_t incoming, hibernal_response *out) {
    wasi_http_types_own_fields_t fields = wasi_http_types_method_incoming_response_headers(incoming);
    wasi_http_types_list_tuple2_field_name_field_value_t entries;
    wasi_http_types_method_fields_entries(wasi_http_types_borrow_fields(fields), &entries);
    wasi_http_types_fields_drop_own(fields);
    out->header_count = entries.len;
    out->headers = calloc(entries.len + 1, sizeof *out->headers);
    if (!out->headers) abort();
    for (size_t i = 0; i < entries.len; i++) {
        guest_string_t value = {entries.ptr[i].f1.ptr, entries.ptr[i].f1.len};
        out->headers[i].name = hibernal_take_text(&entries.ptr[i].f0);
        out->headers[i].value = hibernal_take_text(&value);
    }
    if (entries.len) free(entries.ptr);
}

static bool read_body(wasi_http_types_borrow_incoming_response_t incoming, hibernal_response *out) {
    wasi_http_types_own_incoming_body_t body;
    wasi_io_streams_own_input_stream_t stream;
    wasi_http_types_method_incoming_response_consume(incoming, &body);
    wasi_http_types_method_incoming_body_stream(wasi_http_types_borrow_incoming_body(body), &stream);
    FILE *content = open_memstream(&out->body, &out->body_size);
    if (!content) abort();
    guest_list_u8_t chunk;
    wasi_io_streams_stream_error_t error;
    while (wasi_io_streams_method_input_stream_blocking_read(
        wasi_io_streams_borrow_input_stream(stream), READ_BYTES, &chunk, &error)) {
        if (fwrite(chunk.ptr, 1, chunk.len, content) != chunk.len) abort();
        guest_list_u8_free(&chunk);
    }
    fclose(content);
    wasi_io_streams_input_stream_drop_own(stream);
    wasi_http_types_incoming_body_drop_own(body);
    return error.tag == WASI_IO_STREAMS_STREAM_ERROR_CLOSED || fail_in_stream(&error);
}

static bool receive(wasi_http_types_borrow_future_incoming_response_t future, hibernal_response *out) {
    wasi_io_poll_own_pollable_t answered = wasi_http_types_method_future_incoming_response_subscribe(future);
    wasi_io_poll_method_pollable_block(wasi_io_poll_borrow_pollable(answered));
    wasi_io_poll_pollable_drop_own(answered);
    wasi_http_types_result_result_own_incoming_response_error_code_void_t answer;
    wasi_http_types_method_future_incoming_response_get(future, &answer);
    if (answer.val.ok.is_err) return fail_with_code(&answer.val.ok.val.err);

    wasi_http_types_own_incoming_response_t owned = answer.val.ok.val.ok;
    wasi_http_types_borrow_incoming_response_t incoming = wasi_http_types_borrow_incoming_response(owned);
    out->status = wasi_http_types_method_incoming_response_status(incoming);
    read_headers(incoming, out);
    bool ok = read_body(incoming, out);
    wasi_http_types_incoming_response_drop_own(owned);
    return ok;
}

static bool exchange(const hibernal_request *request, hibernal_response *response) {
    wasi_http_types_own_outgoing_request_t outgoing;
    if (!describe(request, &outgoing)) return false;
    wasi_http_types_own_outgoing_body_t body;
    wasi_http_types_method_outgoing_request_body(wasi_http_types_borrow_outgoing_request(outgoing), &body);
    wasi_http_types_own_future_incoming_response_t future;
    wasi_http_types_error_code_t code;
    if (!wasi_http_outgoing_handler_handle(outgoing, NULL, &future, &code)) {
        wasi_http_types_outgoing_body_drop_own(body);
        return fail_with_code(&code);
    }
    bool ok = send_body(body, request->body, request->body_size) &&
              receive(wasi_http_types_borrow_future_incoming_response(future), response);
    wasi_http_types_future_incoming_response_drop_own(future);
    return ok;
}

bool hibernal_http(const hibernal_request *given, hibernal_response *response) {
    hibernal_request request = *given;
    if (!request.method) request.method = "GET";
    *response = (hibernal_response){0};
    if (exchange(&request, response)) return true;
    hibernal_response_free(response);
    const char *cause = hibernal_last_error().message;
    hibernal_set_error("http", hibernal_format("%s %s: %s", request.method, request.url, cause));
    return false;
}

void hibernal_response_free(hibernal_response *response) {
    for (size_t i = 0; i < response->header_count; i++) {
        free((char *)response->headers[i].name);
        free((char *)response->headers[i].value);
    }
    free(response->headers);
    free(response->body);
    *response = (hibernal_response){0};
}
