// A command that fills 256 MiB with random words. Then, as many times as stdin says, it sleeps
// for a second and overwrites 4 KiB at a random place. It fails if their final sum is wrong.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { WORDS = (256 << 20) / 8, CHANGED_WORDS = 4096 / 8 };

static uint64_t random_word(void) {
    static uint64_t state = 1;
    state ^= state << 13;
    state ^= state >> 7;
    return state ^= state << 17;
}

static uint64_t sum_of(const uint64_t *words, size_t count) {
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++) sum += words[i];
    return sum;
}

// Gives what this adds to their sum.
static uint64_t overwrite(uint64_t *words, size_t count) {
    uint64_t before = sum_of(words, count);
    for (size_t i = 0; i < count; i++) words[i] = random_word();
    return sum_of(words, count) - before;
}

int main(void) {
    long rounds = 0;
    if (scanf("%ld", &rounds) != 1) return 2;
    uint64_t *heap = calloc(WORDS, sizeof *heap);
    uint64_t sum = overwrite(heap, WORDS);
    for (long round = 0; round < rounds; round++) {
        sleep(1);
        sum += overwrite(heap + random_word() % (WORDS - CHANGED_WORDS), CHANGED_WORDS);
    }
    return sum_of(heap, WORDS) != sum;
}
