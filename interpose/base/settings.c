#include "base/settings.h"

#include "base/digest.h"
#include "base/environment.h"
#include "base/files.h"
#include "base/log.h"
#include "base/spelling.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/auxv.h>
#include <unistd.h>

struct settings settings;

struct choice {
    const char *word;
    int value;
};

struct setting_type {
    bool (*parse)(const struct setting *setting, struct span text);
    void (*show)(const struct setting *setting, struct buffer *out);
    const char *expected;
    const struct choice *choices;
    bool has_paths;
    bool has_secrets;
};

static int lower(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

/* Not strncasecmp: in a Turkish locale it does not pair I with i. */
static bool is_word(struct span text, const char *word)
{
    if (text.size != strlen(word))
        return false;
    for (size_t i = 0; i < text.size; i++) {
        if (lower(text.data[i]) != lower(word[i]))
            return false;
    }
    return true;
}

/* Gives "on" or "off" for each way to spell a switch, and other text as it is. */
static struct span plain_switch(struct span text)
{
    if (is_word(text, "1") || is_word(text, "true") || is_word(text, "yes"))
        return span_of_text("on");
    if (is_word(text, "0") || is_word(text, "false") || is_word(text, "no"))
        return span_of_text("off");
    return text;
}

static bool parse_choice(const struct setting *setting, struct span text)
{
    for (const struct choice *choice = setting->type->choices; choice->word; choice++) {
        if (is_word(plain_switch(text), choice->word)) {
            *(int *)setting->value = choice->value;
            return true;
        }
    }
    return false;
}

static void show_choice(const struct setting *setting, struct buffer *out)
{
    const struct choice *choice = setting->type->choices;
    while (choice->value != *(int *)setting->value)
        choice++;
    buffer_printf(out, "%s", choice->word);
}

struct unit {
    uint64_t worth;
    const char *names[5]; /* the first is the one to show */
};

/* From the smallest up, and ending in a unit without worth. */
static const struct unit size_units[] = {{1, {"", "b", "bytes"}},
                                         {UINT64_C(1) << 10, {"K", "kb", "kib"}},
                                         {UINT64_C(1) << 20, {"M", "mb", "mib"}},
                                         {UINT64_C(1) << 30, {"G", "gb", "gib"}},
                                         {UINT64_C(1) << 40, {"T", "tb", "tib"}},
                                         {0}};
static const struct unit time_units[] = {{1, {"s", "", "sec", "second", "seconds"}},
                                         {60, {"m", "min", "minute", "minutes"}},
                                         {3600, {"h", "hour", "hours"}},
                                         {86400, {"d", "day", "days"}},
                                         {604800, {"w", "week", "weeks"}},
                                         {0}};

/* Takes a number off the front; negative if there is none. Not strtod, which follows the application's
 * locale. */
static double take_number(struct span *text)
{
    double number = 0, place = 1;
    bool digits = false, fraction = false;
    for (*text = span_trim(*text); text->size; *text = span_of(text->data + 1, text->size - 1)) {
        if (*text->data == '.' && !fraction) {
            fraction = true;
        } else if (*text->data >= '0' && *text->data <= '9') {
            number = number * 10 + (*text->data - '0');
            place *= fraction ? 10 : 1;
            digits = true;
        } else {
            break;
        }
    }
    return digits ? number / place : -1;
}

static bool parse_quantity(struct span text, const struct unit *unit, uint64_t *quantity)
{
    for (double number = take_number(&text); number >= 0 && unit->worth; unit++) {
        for (size_t i = 0; i < COUNT_OF(unit->names) && unit->names[i]; i++) {
            if (is_word(span_trim(text), unit->names[i]) && number * (double)unit->worth < 0x1p62) {
                *quantity = (uint64_t)(number * (double)unit->worth);
                return true;
            }
        }
    }
    return false;
}

static void show_quantity(uint64_t quantity, const struct unit *unit, struct buffer *out)
{
    while (unit[1].worth && quantity % unit[1].worth == 0)
        unit++;
    buffer_printf(out, "%" PRIu64 "%s", quantity / unit->worth, unit->names[0]);
}

bool settings_parse_size(struct span text, uint64_t *size)
{
    return parse_quantity(text, size_units, size);
}

static bool parse_size(const struct setting *setting, struct span text)
{
    /* Zero could mean "no limit" or "keep nothing"; do not guess. */
    return settings_parse_size(text, setting->value) && *(uint64_t *)setting->value > 0;
}

static void show_size(const struct setting *setting, struct buffer *out)
{
    show_quantity(*(uint64_t *)setting->value, size_units, out);
}

static bool parse_expiry(const struct setting *setting, struct span text)
{
    uint64_t seconds = 0;
    bool valid = is_word(plain_switch(text), "off") || is_word(text, "never") ||
                 (parse_quantity(text, time_units, &seconds) && seconds > 0 && seconds <= INT_MAX);
    *(int *)setting->value = (int)seconds;
    return valid;
}

static void show_expiry(const struct setting *setting, struct buffer *out)
{
    if (*(int *)setting->value)
        show_quantity((uint64_t) * (int *)setting->value, time_units, out);
    else
        buffer_printf(out, "off");
}

static bool parse_jobs(const struct setting *setting, struct span text)
{
    struct span rest = text;
    double number = take_number(&rest);
    bool is_count = number >= 0 && number <= SETTINGS_JOBS_MAX && number == (int)number && !rest.size;
    bool is_off = is_word(plain_switch(text), "off");
    *(int *)setting->value = is_count ? (int)number : is_off ? 0 : SETTINGS_JOBS_AUTO;
    return is_count || is_off || is_word(text, "auto") || is_word(plain_switch(text), "on");
}

static void show_jobs(const struct setting *setting, struct buffer *out)
{
    int jobs = *(int *)setting->value;
    if (jobs > 0)
        buffer_printf(out, "%d", jobs);
    else
        buffer_printf(out, "%s", jobs ? "auto" : "off");
}

static bool parse_text(const struct setting *setting, struct span text)
{
    *(const char **)setting->value = span_copy(text);
    return true;
}

static void show_text(const struct setting *setting, struct buffer *out)
{
    buffer_add_span(out, span_of_text(*(const char **)setting->value));
}

/* Dockerfiles and unit files leave "~" to us. */
static bool add_absolute(struct buffer *out, struct span path)
{
    FILES_PATH(here);
    if (span_is(path, "~") || span_starts_with(path, "~/")) {
        const char *home = environment_get("HOME");
        if (!home || *home != '/')
            return false;
        buffer_printf(out, "%s", home);
        path = span_of(path.data + 1, path.size - 1);
    } else if (!span_starts_with(path, "/")) {
        if (!(here && getcwd(here, PATH_MAX)))
            return false;
        buffer_printf(out, "%s/", here);
    }
    while (path.size > 1 && path.data[path.size - 1] == '/')
        path.size--;
    buffer_add_span(out, path);
    return !out->failed && path.size < PATH_MAX / 2;
}

static bool keep_text(const struct setting *setting, struct buffer *text, bool valid)
{
    if (!valid)
        buffer_free(text);
    *(const char **)setting->value = text->data;
    return valid;
}

static bool parse_path(const struct setting *setting, struct span text)
{
    struct buffer path = {0};
    return keep_text(setting, &path, add_absolute(&path, text));
}

static bool parse_paths(const struct setting *setting, struct span text)
{
    struct buffer paths = {0};
    bool valid = true;
    for (struct span path; valid && span_split(&text, ":", &path);) {
        if (!span_trim(path).size)
            continue;
        buffer_add(&paths, ":", paths.size > 0);
        valid = add_absolute(&paths, span_trim(path));
    }
    return keep_text(setting, &paths, valid);
}

static bool parse_log(const struct setting *setting, struct span text)
{
    struct span word = plain_switch(text);
    if (is_word(word, "off"))
        return parse_text(setting, span_of_text(NULL));
    if (is_word(word, "on") || is_word(word, "stderr"))
        return parse_text(setting, span_of_text("stderr"));
    /* Standard output is the application's, and a file of that name is not what was meant. */
    return !is_word(word, "stdout") && !is_word(word, "-") && parse_path(setting, text);
}

static void show_log(const struct setting *setting, struct buffer *out)
{
    const char *log = *(const char **)setting->value;
    buffer_printf(out, "%s", log ? log : "off");
}

static bool parse_url(const struct setting *setting, struct span text)
{
    const char *end = memmem(text.data, text.size, "://", 3);
    struct span scheme = span_of(text.data, end ? (size_t)(end - text.data) : 0);
    if (is_word(plain_switch(text), "off"))
        return true;
    static const char *const schemes[] = {"s3", "redis", "rediss", "http", "https"};
    for (size_t i = 0; i < COUNT_OF(schemes); i++) {
        if (is_word(scheme, schemes[i]))
            return text.size > scheme.size + 3 && parse_text(setting, text);
    }
    return false;
}

/* The user and password are secret, and so is a query, where object stores keep their tokens. */
static void show_url(const struct setting *setting, struct buffer *out)
{
    const char *url = *(const char **)setting->value;
    if (!url)
        return;
    const char *host = strstr(url, "://") + 3, *query = strchr(host, '?'), *at = strrchr(host, '@');
    buffer_add(out, url, (size_t)(host - url));
    if (at && query && query < at) {
        buffer_printf(out, "***");
        return;
    }
    host = at ? at : host;
    buffer_printf(out, "%s%.*s%s", at ? "***" : "", (int)strcspn(host, "?"), host, query ? "?***" : "");
}

/* It goes into a header, so a line break must not get through. People copy the header's first word with it.
 */
static bool parse_token(const struct setting *setting, struct span text)
{
    struct span rest = text, first;
    if (span_split(&rest, " ", &first) && is_word(first, "bearer"))
        text = span_trim(rest);
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] <= ' ' || text.data[i] > '~')
            return false;
    }
    return text.size && parse_text(setting, text);
}

static void show_token(const struct setting *setting, struct buffer *out)
{
    buffer_printf(out, "%s", *(const char **)setting->value ? "***" : "");
}

static const struct choice switch_choices[] = {{"off", 0}, {"on", 1}, {0}};
static const struct choice cache_choices[] = {{"on", CACHE_ON},
                                              {"off", CACHE_OFF},
                                              {"readonly", CACHE_READONLY},
                                              {"read-only", CACHE_READONLY},
                                              {"refresh", CACHE_REFRESH},
                                              {0}};
static const struct choice trace_choices[] = {{"auto", TRACE_AUTO},
                                              {"off", TRACE_OFF},
                                              {"host", TRACE_HOST},
                                              {"on", TRACE_HOST},
                                              {"sampled", TRACE_SAMPLED},
                                              {"device", TRACE_DEVICE},
                                              {0}};
static const struct choice store_choices[] = {{"auto", STORE_AUTO}, {"sync", STORE_SYNC}, {0}};

static const struct setting_type switch_type = {parse_choice, show_choice, "on or off",
                                                .choices = switch_choices};
static const struct setting_type cache_type = {parse_choice, show_choice, "on, off, readonly or refresh",
                                               .choices = cache_choices};
static const struct setting_type trace_type = {
    parse_choice, show_choice, "auto, off, host, sampled or device", .choices = trace_choices};
static const struct setting_type store_type = {parse_choice, show_choice, "auto or sync",
                                               .choices = store_choices};
static const struct setting_type size_type = {parse_size, show_size,
                                              .expected = "a size above 0, such as 500M or 1.5 GiB"};
static const struct setting_type expiry_type = {
    parse_expiry, show_expiry, .expected = "off, or a time of up to 68 years, such as 12h or 30 days"};
static const struct setting_type jobs_type = {parse_jobs, show_jobs,
                                              .expected = "auto, off, or a whole number up to 1024"};
static const struct setting_type names_type = {parse_text, show_text,
                                               .expected = "names, separated by commas or spaces"};
static const struct setting_type path_type = {parse_path, show_text, "a path", .has_paths = true};
static const struct setting_type paths_type = {parse_paths, show_text, "paths, separated by colons",
                                               .has_paths = true};
static const struct setting_type log_type = {parse_log, show_log, "off, stderr or a path", .has_paths = true};
static const struct setting_type url_type = {
    parse_url, show_url, "an s3://, redis://, rediss://, http:// or https:// URL", .has_secrets = true};
static const struct setting_type token_type = {parse_token, show_token,
                                               "a token, without spaces or line breaks", .has_secrets = true};

const struct setting settings_table[] = {
    {"CLSHIM_DISABLE", &switch_type, &settings.disable, "off", "Passes every call through."},
    {"CLSHIM_CACHE", &cache_type, &settings.cache, "on",
     "The program cache. readonly adds no entries; refresh compiles again and replaces the entries."},
    {"CLSHIM_POOL", &switch_type, &settings.pool, "on", "Recycles kernel objects."},
    {"CLSHIM_BUFFERS", &switch_type, &settings.buffers, "on",
     "Recycles buffers, where that is safe and pays."},
    {"CLSHIM_TRACE", &trace_type, &settings.trace, "auto",
     "LTTng events. auto is host if a session daemon runs at the first OpenCL call, else off. sampled and "
     "device add device times, for some commands or for all."},
    {"CLSHIM_NATIVE", &switch_type, &settings.native, "on",
     "Keeps NVIDIA programs as machine code; off keeps them as PTX."},
    {"CLSHIM_CACHE_DIR", &path_type, &settings.cache_dir, NULL,
     "The cache folder: if unset, $XDG_CACHE_HOME/clshim, else ~/.cache/clshim."},
    {"CLSHIM_CACHE_MAX_SIZE", &size_type, &settings.cache_max_size, "2G",
     "Past this size the least recently used entries are removed."},
    {"CLSHIM_STORE", &store_type, &settings.store, "auto",
     "With sync, the application's exit waits for the worker to finish its entries."},
    {"CLSHIM_JOBS", &jobs_type, &settings.jobs, "auto",
     "The most processes that compile in the background. With off the shim starts no process, so the remote "
     "is off too."},
    {"CLSHIM_KEY_ENV", &names_type, &settings.key_env, NULL,
     "More variables whose values belong in the key."},
    {"CLSHIM_SHARED_DIRS", &paths_type, &settings.shared_dirs, NULL,
     "Trusted read-only caches, searched after your own."},
    {"CLSHIM_REMOTE", &url_type, &settings.remote, NULL, "A server that shares entries between machines."},
    {"CLSHIM_REMOTE_KEY_FILE", &path_type, &settings.remote_key_file, NULL,
     "A file with a shared secret of 32 bytes or more, which encrypts remote entries."},
    {"CLSHIM_REMOTE_READONLY", &switch_type, &settings.remote_readonly, "off", "Never uploads."},
    {"CLSHIM_REMOTE_TOKEN", &token_type, &settings.remote_token, NULL, "A bearer token for an HTTP server."},
    {"CLSHIM_REMOTE_EXPIRY", &expiry_type, &settings.remote_expiry, "30d",
     "Redis drops an entry that nobody has fetched for this long."},
    {"CLSHIM_LOG", &log_type, &settings.log, "off", "Where to write each decision and its reason."},
    {0},
};

static bool is_privileged(void)
{
    return getauxval(AT_SECURE) != 0;
}

struct span settings_variable(const char *name)
{
    struct span text = span_trim(span_of_text(is_privileged() ? NULL : environment_get(name)));
    /* `docker run --env-file` keeps the quotes. */
    if (text.size >= 2 && (*text.data == '"' || *text.data == '\'') && text.data[text.size - 1] == *text.data)
        text = span_trim(span_of(text.data + 1, text.size - 2));
    return text.size ? text : span_of_text(NULL);
}

struct span settings_given(const struct setting *setting)
{
    return settings_variable(setting->name);
}

/* Whether we are root with another user's variables, as under `sudo -E`, and `path` is not root's already. */
static bool would_take_users_folder(const char *path, const char *cache, const char *home)
{
    struct stat status;
    return geteuid() == 0 && ((cache && stat(cache, &status) == 0) || (home && stat(home, &status) == 0)) &&
           status.st_uid != 0 && !(stat(path, &status) == 0 && status.st_uid == 0);
}

static const char *default_cache_dir(void)
{
    const char *cache = environment_get("XDG_CACHE_HOME"), *home = environment_get("HOME");
    struct buffer path = {0};
    /* The XDG specification says to ignore a relative path. */
    cache = cache && *cache == '/' ? cache : NULL;
    if (cache)
        buffer_printf(&path, "%s/clshim", cache);
    else if (home && *home == '/')
        buffer_printf(&path, "%s/.cache/clshim", home);
    if (path.data && would_take_users_folder(path.data, cache, home))
        buffer_printf(&path, "-root");
    return path.failed ? NULL : path.data;
}

/* The digests of the warnings so far. */
static struct buffer warned;

const char *settings_warned(void)
{
    return warned.data;
}

/* Stays silent if `clshim run` or `clshim trace` has said the same before it started this process. */
__attribute__((format(printf, 1, 2))) static void warn(const char *format, ...)
{
    char *message;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&message, format, arguments);
    va_end(arguments);
    if (length < 0)
        return;
    struct digest_text digest = digest_text(digest_of(span_of_text(message)));
    if (!strstr(environment_get(SETTINGS_WARNED) ?: "", digest.text))
        log_warning("%s", message);
    buffer_printf(&warned, "%s", digest.text);
    free(message);
}

/* The setting that a variable's name was probably meant to be; NULL if the name is right, or like none. */
static const struct setting *meant_by(struct span name)
{
    static const char *const internal[] = {"CLSHIM_TEST_", "CLSHIM_TRACE_RECORDER", SETTINGS_RUN_FILE,
                                           SETTINGS_WARNED};
    const size_t prefix = strlen("CLSHIM");
    const struct setting *nearest = NULL;
    size_t least = SPELLING_FAR;
    if (name.size <= prefix || !is_word(span_of(name.data, prefix), "clshim"))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(internal); i++) {
        if (span_starts_with(name, internal[i]))
            return NULL;
    }
    for (const struct setting *setting = settings_table; setting->name; setting++) {
        if (span_is(name, setting->name))
            return NULL;
        size_t distance = spelling_distance(span_of(name.data + prefix, name.size - prefix),
                                            span_of_text(setting->name + prefix));
        /* Of two that are equally near, the longer has more letters in common. */
        if (distance < least ||
            (nearest && distance == least && strlen(setting->name) > strlen(nearest->name))) {
            nearest = setting;
            least = distance;
        }
    }
    return nearest;
}

static int count_misspelt(void)
{
    int count = 0;
    for (char **slot = environ; slot && *slot && !is_privileged(); slot++) {
        const char *equals = strchr(*slot, '=');
        const struct setting *meant =
            equals && equals[1] ? meant_by(span_of(*slot, (size_t)(equals - *slot))) : NULL;
        if (meant)
            warn("ignoring %.*s: did you mean %s?", (int)(equals - *slot), *slot, meant->name);
        count += meant != NULL;
    }
    return count;
}

static bool load_one(const struct setting *setting)
{
    struct span given = settings_given(setting);
    if (given.data && setting->type->parse(setting, given))
        return true;
    if (setting->fallback)
        setting->type->parse(setting, span_of_text(setting->fallback));
    if (!given.data)
        return true;
    struct span shown = setting->type->has_secrets ? span_of_text("***") : given;
    warn("ignoring %s=%.*s: expected %s", setting->name, shown.size < 200 ? (int)shown.size : 200, shown.data,
         setting->type->expected);
    return false;
}

static bool log_is_writable(void)
{
    if (!settings.log || strcmp(settings.log, "stderr") == 0)
        return true;
    int fd = open(settings.log, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0600);
    if (fd >= 0)
        close(fd);
    else
        warn("ignoring CLSHIM_LOG=%s: %m", settings.log);
    return fd >= 0;
}

int settings_load(void)
{
    buffer_free(&warned);
    int wrong = count_misspelt();
    settings = (struct settings){0};
    for (const struct setting *setting = settings_table; setting->name; setting++)
        wrong += !load_one(setting);
    wrong += !log_is_writable();
    log_start(settings.log);
    if (is_privileged()) {
        settings.cache = CACHE_OFF;
        settings.trace = TRACE_OFF;
        return wrong;
    }
    if (!settings.cache_dir)
        settings.cache_dir = default_cache_dir();
    settings.run_file = span_copy(span_of_text(environment_get(SETTINGS_RUN_FILE)));
    return wrong;
}

bool settings_disabled(void)
{
    return is_privileged() || is_word(plain_switch(settings_given(&settings_table[0])), "on");
}

void settings_show_remote(struct buffer *out)
{
    show_url(&(struct setting){.value = &settings.remote}, out);
}

void settings_show(const struct setting *setting, struct buffer *out)
{
    setting->type->show(setting, out);
}

const char *settings_expected(const struct setting *setting)
{
    return setting->type->expected;
}

void settings_pin_paths(struct buffer *assignments)
{
    for (const struct setting *setting = settings_table; setting->name; setting++) {
        if (setting->type->has_paths) {
            buffer_printf(assignments, "%s=", setting->name);
            settings_show(setting, assignments);
            buffer_add(assignments, "", 1);
        }
    }
}
