// A command with no SDK. Input is on stdin, and output on stdout.
//
// {"seconds": n}      sleeps for n whole seconds, and gives
//                     {"random": number, "wall": seconds, "monotonic": seconds}
// {"compute": rounds} gives {"checksum": integer}

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { ITEMS = 2000, SIDE = 24 };

struct node {
    uint32_t key;
    struct node *left, *right;
};

static struct node *insert(struct node *tree, uint32_t key) {
    if (!tree) {
        tree = calloc(1, sizeof *tree);
        tree->key = key;
    } else if (key < tree->key) {
        tree->left = insert(tree->left, key);
    } else {
        tree->right = insert(tree->right, key);
    }
    return tree;
}

static uint32_t fold_and_free(struct node *tree) {
    if (!tree) return 1;
    uint32_t sum = fold_and_free(tree->left) * 31 + tree->key;
    sum += fold_and_free(tree->right);
    free(tree);
    return sum;
}

static int ascending(const void *a, const void *b) {
    uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    return (x > y) - (x < y);
}

static uint32_t compute(long rounds) {
    static uint32_t items[ITEMS];
    uint32_t seed = 1, checksum = 0;
    for (long round = 0; round < rounds; round++) {
        struct node *tree = NULL;
        for (int i = 0; i < ITEMS; i++) {
            items[i] = seed = seed * 1664525 + 1013904223;
            tree = insert(tree, seed);
        }
        checksum += fold_and_free(tree);
        qsort(items, ITEMS, sizeof *items, ascending);
        for (int row = 0; row < SIDE; row++)
            for (int column = 0; column < SIDE; column++)
                for (int k = 0; k < SIDE; k++)
                    checksum += items[row * SIDE + k] * items[k * SIDE + column];
        for (int i = 0; i < ITEMS; i += 10) {
            char text[16];
            snprintf(text, sizeof text, "%u", items[i]);
            checksum = checksum * 33 + (uint32_t)strtoul(text + 1, NULL, 10);
        }
    }
    return checksum;
}

static double seconds_on(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + now.tv_nsec / 1e9;
}

int main(void) {
    char key[16] = "";
    long amount = 0;
    if (scanf(" { \"%15[a-z]\" : %ld", key, &amount) != 2) {
        fputs("expected {\"seconds\": n} or {\"compute\": rounds}\n", stderr);
        return 1;
    }
    if (strcmp(key, "compute") == 0) {
        printf("{\"checksum\":%u}\n", compute(amount));
        return 0;
    }
    double drawn = arc4random() / 4294967296.0;
    double wall = seconds_on(CLOCK_REALTIME), monotonic = seconds_on(CLOCK_MONOTONIC);
    sleep((unsigned)amount);
    printf("{\"random\":%.10f,\"wall\":%.6f,\"monotonic\":%.6f}\n", drawn,
           seconds_on(CLOCK_REALTIME) - wall, seconds_on(CLOCK_MONOTONIC) - monotonic);
    return 0;
}
