#include "base/settings.h"

#include "base/digest.h"
#include "base/environment.h"
#include "base/log.h"
#include "base/spelling.h"
#include "base/syntax.h"
#include "base/units.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

struct settings settings;

static bool parse_jobs(struct span text, void *value)
{
    struct span rest = text;
    double number = units_take_number(&rest);
    bool is_count = number >= 0 && number <= SETTINGS_JOBS_MAX && number == (int)number && !rest.size;
    bool is_off = spelling_is(syntax_plain_switch(text), "off");
    *(int *)value = is_count ? (int)number : is_off ? 0 : SETTINGS_JOBS_AUTO;
    return is_count || is_off || spelling_is(text, "auto") || spelling_is(syntax_plain_switch(text), "on");
}

static void show_jobs(const void *value, struct buffer *out)
{
    int jobs = *(const int *)value;
    if (jobs > 0)
        buffer_printf(out, "%d", jobs);
    else
        buffer_printf(out, "%s", jobs ? "auto" : "off");
}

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

static const struct setting_type cache_type = {.expected = "on, off, readonly or refresh",
                                               .choices = cache_choices};
static const struct setting_type trace_type = {.expected = "auto, off, host, sampled or device",
                                               .choices = trace_choices};
static const struct setting_type store_type = {.expected = "auto or sync", .choices = store_choices};
static const struct setting_type jobs_type = {parse_jobs, show_jobs,
                                              .expected = "auto, off, or a whole number up to 1024"};

const struct setting settings_table[] = {
    {"CLSHIM_DISABLE", &syntax_switch, &settings.disable, "off", "Passes every call through."},
    {"CLSHIM_CACHE", &cache_type, &settings.cache, "on",
     "The program cache. readonly adds no entries; refresh compiles again and replaces the entries."},
    {"CLSHIM_POOL", &syntax_switch, &settings.pool, "on", "Recycles kernel objects."},
    {"CLSHIM_BUFFERS", &syntax_switch, &settings.buffers, "on",
     "Recycles buffers, where that is safe and pays."},
    {"CLSHIM_TRACE", &trace_type, &settings.trace, "auto",
     "LTTng events. auto is host if a session daemon runs when the first context is made, else off. sampled "
     "and device add device times, for some commands or for all."},
    {"CLSHIM_NATIVE", &syntax_switch, &settings.native, "on",
     "Keeps NVIDIA programs as machine code; off keeps them as PTX."},
    {"CLSHIM_CACHE_DIR", &syntax_path, &settings.cache_dir, NULL,
     "The cache folder: if unset, $XDG_CACHE_HOME/clshim, else ~/.cache/clshim."},
    {"CLSHIM_CACHE_MAX_SIZE", &syntax_size, &settings.cache_max_size, "2G",
     "Past this size the least recently used entries are removed."},
    {"CLSHIM_STORE", &store_type, &settings.store, "auto",
     "With sync, the application's exit waits for the worker to finish its entries."},
    {"CLSHIM_JOBS", &jobs_type, &settings.jobs, "auto",
     "The most processes that compile in the background. With off the shim starts no process, so the remote "
     "is off too."},
    {"CLSHIM_KEY_ENV", &syntax_names, &settings.key_env, NULL,
     "More variables whose values belong in the key."},
    {"CLSHIM_SHARED_DIRS", &syntax_paths, &settings.shared_dirs, NULL,
     "Trusted read-only caches, searched after your own."},
    {"CLSHIM_REMOTE", &syntax_url, &settings.remote, NULL, "A server that shares entries between machines."},
    {"CLSHIM_REMOTE_KEY_FILE", &syntax_path, &settings.remote_key_file, NULL,
     "A file with a shared secret of 32 bytes or more, which encrypts remote entries."},
    {"CLSHIM_REMOTE_READONLY", &syntax_switch, &settings.remote_readonly, "off", "Never uploads."},
    {"CLSHIM_REMOTE_TOKEN", &syntax_token, &settings.remote_token, NULL,
     "A bearer token for an HTTP server."},
    {"CLSHIM_REMOTE_EXPIRY", &syntax_expiry, &settings.remote_expiry, "30d",
     "Redis drops an entry that nobody has fetched for this long."},
    {"CLSHIM_LOG", &syntax_log, &settings.log, "off", "Where to write each decision and its reason."},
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
    if (name.size <= prefix || !spelling_is(span_of(name.data, prefix), "clshim"))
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
    if (given.data && syntax_parse(setting->type, given, setting->value))
        return true;
    if (setting->fallback)
        syntax_parse(setting->type, span_of_text(setting->fallback), setting->value);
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
    return is_privileged() || spelling_is(syntax_plain_switch(settings_given(&settings_table[0])), "on");
}

void settings_show_remote(struct buffer *out)
{
    syntax_show(&syntax_url, &settings.remote, out);
}

void settings_show(const struct setting *setting, struct buffer *out)
{
    syntax_show(setting->type, setting->value, out);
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

bool settings_parse_size(struct span text, uint64_t *size)
{
    return units_parse(text, units_of_size, size);
}
