#include "base/spelling.h"

#include <string.h>

#define LETTERS_MAX 32
/* Fewer letters than this are part of a name by chance. */
#define PART_MIN 3

static int lower(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

/* Not strncasecmp: in a Turkish locale it does not pair I with i. */
bool spelling_is(struct span text, const char *word)
{
    if (text.size != strlen(word))
        return false;
    for (size_t i = 0; i < text.size; i++) {
        if (lower(text.data[i]) != lower(word[i]))
            return false;
    }
    return true;
}

/* Returns their number; 0 if there are too many. */
static size_t letters_of(struct span text, char letters[LETTERS_MAX + 1])
{
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        if (c == '_')
            continue;
        if (count == LETTERS_MAX)
            return 0;
        letters[count++] = (char)(c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c);
    }
    letters[count] = '\0';
    return count;
}

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

size_t spelling_distance(struct span typed, struct span name)
{
    char a[LETTERS_MAX + 1], b[LETTERS_MAX + 1];
    size_t a_size = letters_of(typed, a), b_size = letters_of(name, b);
    if (!a_size || !b_size)
        return SPELLING_FAR;
    /* edits[i][j] is the distance between the first i letters of a and the first j of b. */
    uint8_t edits[LETTERS_MAX + 1][LETTERS_MAX + 1] = {{0}};
    for (size_t i = 0; i <= a_size; i++) {
        for (size_t j = 0; j <= b_size; j++) {
            size_t best = i + j;
            if (i && j)
                best = least(edits[i - 1][j - 1] + (a[i - 1] != b[j - 1]),
                             least(edits[i - 1][j], edits[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = least(best, edits[i - 2][j - 2] + 1);
            edits[i][j] = (uint8_t)best;
        }
    }
    size_t distance = edits[a_size][b_size];
    if (a_size >= PART_MIN && strncmp(a, b, a_size) == 0)
        return least(distance, 2);
    bool part = a_size >= PART_MIN && (strstr(a, b) || strstr(b, a));
    return part || distance <= b_size / 3 ? distance : SPELLING_FAR;
}
