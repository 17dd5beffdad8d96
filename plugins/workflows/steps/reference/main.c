// Makes a creditor reference, RF and two check digits, from an invoice's number.
#include <ctype.h>
#include <stdlib.h>

#include "hibernal.h"

char *hibernal_step(const char *input) {
    char *number = hibernal_json_string(input, "number");
    if (!number) return hibernal_fail("the input needs a number, as text");
    // The digits are those that make the whole leave 1 when divided by 97, with RF moved to its end.
    char *moved = hibernal_format("%sRF00", number);
    int rest = 0;
    for (const char *at = moved; *at; at++) {
        int letter = toupper((unsigned char)*at);
        if (isdigit(letter)) rest = (rest * 10 + letter - '0') % 97;
        if (isalpha(letter)) rest = (rest * 100 + letter - 'A' + 10) % 97;
    }
    char *reference = hibernal_format("RF%02d%s", 98 - rest, number);
    char *output = hibernal_json_quote(reference);
    free(reference);
    free(moved);
    free(number);
    return output;
}
