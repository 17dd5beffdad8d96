#include <stdlib.h>

#include "hibernal.h"

char *hibernal_step(const char *input) {
    char *name = hibernal_json_string(input, "name");
    int laps[2];
    for (int lap = 1; lap <= 2; lap++) {
        // The run is saved here, with `name` and `laps`, and holds no memory until it wakes.
        if (!hibernal_wait(hibernal_pause("1s"), NULL)) return NULL;
        laps[lap - 1] = lap;
    }
    char *output = hibernal_format("{\"greeting\":\"Hello, %s!\",\"laps\":[%d,%d]}",
                                   name ? name : "world", laps[0], laps[1]);
    free(name);
    return output;
}
