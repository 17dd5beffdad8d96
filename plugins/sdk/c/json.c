// Just enough JSON for a small step. It does not validate.

#include <stdio.h>

#include "internal.h"

#define SPACE " \t\r\n"

static const char *skip_space(const char *at) { return at + strspn(at, SPACE); }

static const char *skip_value(const char *at) {
    int depth = 0;
    bool quoted = false;
    for (; *at; at++) {
        if (quoted && *at == '\\' && at[1]) {
            at++;
        } else if (*at == '"') {
            quoted = !quoted;
        } else if (quoted) {
            continue;
        } else if (depth == 0 && strchr(",:]}" SPACE, *at)) {
            break;
        } else {
            depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
        }
    }
    return at;
}

char *hibernal_json_member(const char *json, const char *name) {
    const char *at = skip_space(json);
    if (*at != '{') return NULL;
    size_t length = strlen(name);
    do {
        const char *key = skip_space(at + 1), *key_end = skip_value(key);
        const char *colon = skip_space(key_end);
        if (*colon != ':') return NULL;
        const char *value = skip_space(colon + 1), *end = skip_value(value);
        if ((size_t)(key_end - key) == length + 2 && memcmp(key + 1, name, length) == 0)
            return strndup(value, (size_t)(end - value));
        at = skip_space(end);
    } while (*at == ',');
    return NULL;
}

char *hibernal_json_item(const char *json, size_t position) {
    const char *at = skip_space(json);
    if (*at != '[') return NULL;
    do {
        const char *value = skip_space(at + 1), *end = skip_value(value);
        if (end == value) return NULL;
        if (position-- == 0) return strndup(value, (size_t)(end - value));
        at = skip_space(end);
    } while (*at == ',');
    return NULL;
}

char *hibernal_json_string(const char *json, const char *name) {
    char *value = hibernal_json_member(json, name);
    char *text = value && value[0] == '"' && value[1] ? strndup(value + 1, strlen(value) - 2) : NULL;
    free(value);
    return text;
}

char *hibernal_json_quote(const char *text) {
    char *json = malloc(strlen(text) * strlen("\\u0000") + sizeof "\"\""), *end = json;
    if (!json) abort();
    *end++ = '"';
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (*at < ' ' || *at == '"' || *at == '\\') {
            end += sprintf(end, "\\u%04x", *at);
        } else {
            *end++ = (char)*at;
        }
    }
    strcpy(end, "\"");
    return json;
}
