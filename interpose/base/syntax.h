/* How the value of a setting is read from text, and shown again. */
#pragma once

#include "base/bytes.h"

struct choice {
    const char *word;
    int value;
};

/* Has either `parse` and `show`, or `choices`, which end in one without a word and set an int. */
struct setting_type {
    bool (*parse)(struct span text, void *value);
    void (*show)(const void *value, struct buffer *out);
    const char *expected;
    const struct choice *choices;
    bool has_paths;
    bool has_secrets;
};

/* These set an int. */
extern const struct setting_type syntax_switch, syntax_expiry;
/* This sets a uint64_t. */
extern const struct setting_type syntax_size;
/* These set a text, which is never freed. */
extern const struct setting_type syntax_names, syntax_path, syntax_paths, syntax_log, syntax_url,
    syntax_token;

/* False if the text is wrong, in which case the value may have been overwritten. */
bool syntax_parse(const struct setting_type *type, struct span text, void *value);
/* Appends the value, without secrets. */
void syntax_show(const struct setting_type *type, const void *value, struct buffer *out);
/* Gives "on" or "off" for each way to spell a switch, and other text as it is. */
struct span syntax_plain_switch(struct span text);
