/* The CLSHIM_* variables. One table drives parsing, `clshim config` and the reference. */
#pragma once

#include "base/bytes.h"

enum cache_mode {
    CACHE_OFF,
    CACHE_ON,
    CACHE_READONLY,
    CACHE_REFRESH,
};

enum trace_mode {
    TRACE_OFF,
    TRACE_HOST,
    TRACE_SAMPLED,
    TRACE_DEVICE,
    TRACE_AUTO,
};

enum store_mode {
    STORE_AUTO,
    STORE_SYNC,
};

#define SETTINGS_JOBS_AUTO (-1)
#define SETTINGS_JOBS_MAX 1024

/* Text is NULL when unset. Paths are absolute, so that the application may change directory. */
struct settings {
    int disable;
    int cache; /* enum cache_mode */
    int pool;
    int buffers;
    int trace; /* enum trace_mode */
    int native;
    const char *cache_dir;
    uint64_t cache_max_size;
    int store; /* enum store_mode */
    int jobs;  /* the most processes in the background, which may be 0; or SETTINGS_JOBS_AUTO */
    const char *key_env;
    const char *shared_dirs; /* separated by colons */
    const char *remote;      /* may hold a password: show it only through settings_show */
    const char *remote_key_file;
    int remote_readonly;
    const char *remote_token; /* secret */
    int remote_expiry;        /* in seconds; 0 for none */
    const char *log;
    const char *run_file; /* SETTINGS_RUN_FILE */
};

/* Not for users: the command sets these for the application. See store/counters.h, and settings_warned. */
#define SETTINGS_RUN_FILE "CLSHIM_RUN_FILE"
#define SETTINGS_WARNED "CLSHIM_WARNED"

struct setting_type;

struct setting {
    const char *name;
    const struct setting_type *type;
    void *value;
    const char *fallback; /* the default, as a user would type it; NULL for unset */
    const char *help;
};

/* Written by settings_load, and constant afterwards. */
extern struct settings settings __attribute__((visibility("hidden")));
/* Ends in a row without a name. */
extern const struct setting settings_table[];

/* Reads the environment. Each wrong value or misspelt name gets one line on stderr, and the default is used.
 * Returns their number. */
int settings_load(void);
/* A value for SETTINGS_WARNED that keeps other processes from repeating those lines; NULL if there were none.
 */
const char *settings_warned(void);
/* Whether CLSHIM_DISABLE is on, or the program is set-uid. Says nothing, and works before settings_load. */
bool settings_disabled(void);

/* What the environment gives, without spaces and quotes around it; absent if nothing. */
struct span settings_variable(const char *name);
struct span settings_given(const struct setting *setting);
/* Appends the value in force, without secrets. */
void settings_show(const struct setting *setting, struct buffer *out);
void settings_show_remote(struct buffer *out);
/* The values that a setting takes, in words. */
const char *settings_expected(const struct setting *setting);
/* Appends "NAME=value", ending in a NUL, for each path, so that a process in another directory agrees. */
void settings_pin_paths(struct buffer *assignments);

/* "500M", "1.5 GiB", "2gb", "4096": every unit is a power of 1024. */
bool settings_parse_size(struct span text, uint64_t *size);
