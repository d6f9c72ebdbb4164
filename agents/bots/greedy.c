/* A Gin Rummy bot in C that speaks coev's line protocol. It plays for the least deadwood, and knocks at once.
 *
 *     cc -O2 -o greedy agents/bots/greedy.c
 *     coev eval cmd:./greedy simple --game gin-standard
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DRAW = 2, TAKE = 3, DEAD = 4, GIN = 5, DISCARD = 6, KNOCK = 58, ACTIONS = 110 };
typedef uint64_t Cards; /* Bit rank + 13 * suit. */
#define ONLY(card) ((Cards)1 << (card))

static int least(int a, int b) { return a < b ? a : b; }

/* The lowest card is deadwood, or starts a run, or is in a set. */
static int deadwood(Cards hand) {
    if (!hand) return 0;
    int card = __builtin_ctzll(hand), rank = card % 13;
    int best = least(rank + 1, 10) + deadwood(hand ^ ONLY(card));
    Cards run = ONLY(card);
    for (int more = 1; rank + more < 13 && hand & ONLY(card + more); more++) {
        run |= ONLY(card + more);
        if (more >= 2) best = least(best, deadwood(hand ^ run));
    }
    Cards same = hand & (ONLY(rank) | ONLY(rank + 13) | ONLY(rank + 26) | ONLY(rank + 39));
    for (Cards set = same; set; set = (set - 1) & same)
        if (set & ONLY(card) && __builtin_popcountll(set) >= 3) best = least(best, deadwood(hand ^ set));
    return best;
}

/* The one of `choices` that leaves the least deadwood. */
static int best_to_shed(Cards hand, Cards choices) {
    int best = -1, fewest = 1000;
    for (int card = 0; card < 52; card++) {
        int left = choices & ONLY(card) ? deadwood(hand ^ ONLY(card)) : 1000;
        if (left < fewest) best = card, fewest = left;
    }
    return best;
}

static int choose(const char *legal, Cards hand, Cards top) {
    Cards discards = 0, knocks = 0;
    for (int card = 0; card < 52; card++) {
        if (legal[DISCARD + card]) discards |= ONLY(card);
        if (legal[KNOCK + card]) knocks |= ONLY(card);
    }
    if (legal[GIN]) return GIN;
    if (knocks) return KNOCK + best_to_shed(hand, knocks);
    if (discards) return DISCARD + best_to_shed(hand, discards);
    if (legal[TAKE] && deadwood((hand | top) ^ ONLY(best_to_shed(hand | top, hand))) < deadwood(hand)) return TAKE;
    return legal[DRAW] ? DRAW : DEAD;
}

static char *next_word(void) { return strtok(NULL, " \r\n"); }

int main(void) {
    char line[4096];
    while (fgets(line, sizeof line, stdin)) {
        char *command = strtok(line, " \r\n"), *word;
        if (!strcmp(command, "coev")) {
            next_word(); /* The referee's version. */
            word = next_word();
            puts(!strcmp(word, "gin") || !strcmp(word, "gin-standard") ? "ready 1 Greedy" : "error I play only Gin Rummy");
        } else if (!strcmp(command, "turn")) {
            char legal[ACTIONS] = {0}, *game = next_word();
            Cards planes[4] = {0}; /* The hand, the top discard, the rest of the pile, and the rival's known cards. */
            next_word();
            while (strcmp(word = next_word(), "observation")) legal[atoi(word)] = 1;
            for (int i = 0; (word = next_word()); i++) planes[i / 52] |= atoi(word) ? ONLY(i % 52) : 0;
            printf("move %s %d\n", game, choose(legal, planes[0], planes[1]));
        } /* A bot with a memory would make one for the game at "new", and drop it at "end". */
        fflush(stdout);
    }
    return 0;
}
