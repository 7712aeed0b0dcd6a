#include "base/clock.h"
#include "base/process.h"
#include "base/settings.h"
#include "driver/device.h"
#include "driver/own_cache.h"
#include "recipe/fingerprint.h"
#include "store/folder.h"
#include "tools/commands/commands.h"
#include "tools/commands/describe.h"
#include "tools/common/catalog.h"
#include "tools/common/cli.h"
#include "tools/common/launcher.h"
#include "tools/common/login_files.h"
#include "tools/common/opencl.h"
#include "tools/common/paths.h"
#include "tools/common/quantity.h"
#include "tools/remote/check.h"
#include "tools/selftest/selftest.h"
#include "trace/daemon.h"
#include "trace/front.h"

#include <dlfcn.h>
#include <glib.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define LOW_SPACE ((uint64_t)100 << 20)
#define LOADER_MAX_SIZE ((size_t)64 << 20)
#define KEY_SELF_TEST (CLI_KEY_JSON + 1)
#define GET_LAYERS "Put ocl-icd 2.3 or later first in LD_LIBRARY_PATH, or use `clshim run`."
#define MAX_TIMEOUT (86400 * SECOND)

enum verdict {
    OK,
    WARNING, /* something works less well */
    PROBLEM, /* something does not work */
};

static const char *const verdict_names[] = {"ok", "warning", "problem"};

struct findings {
    json_t *checks;
    const char *subject;
    enum verdict worst;
};

__attribute__((format(printf, 4, 5))) static void find(struct findings *findings, enum verdict verdict,
                                                       const char *fix, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    json_array_append_new(findings->checks, json_pack("{s:s, s:s, s:o, s:s?}", "subject", findings->subject,
                                                      "status", verdict_names[verdict], "message",
                                                      cli_json_text(span_of_text(message)), "fix", fix));
    findings->worst = verdict > findings->worst ? verdict : findings->worst;
    g_free(message);
}

static void check_shim(struct findings *findings)
{
    char path[PATH_MAX];
    if (process_find_sibling("lib", "libclshim.so", path))
        find(findings, OK, NULL, "%s", path);
    else
        find(findings, PROBLEM, "Run make, or make install.", "no libclshim.so beside %s or in ../lib",
             process_own_path());
    if (commands_wrong_settings)
        find(findings, PROBLEM, "Correct it; `clshim config` shows what is in force.",
             "a setting has a wrong value");
    if (settings.disable)
        find(findings, WARNING, "Unset CLSHIM_DISABLE.", "the shim is disabled");
}

static void check_build(struct findings *findings)
{
    static const struct {
        const char *library;
        const char *consequence;
    } left_out[] = {
#include <left_out.def>
        {NULL, NULL}};
    for (size_t i = 0; left_out[i].library; i++)
        find(findings, WARNING, "Install its development package and build again, or use the archive.",
             "built without %s, so %s", left_out[i].library, left_out[i].consequence);
}

/* Returns the loader's path if it has no layers. */
static const char *check_loader(struct findings *findings, const cl_icd_dispatch *cl)
{
    Dl_info loader;
    if (!cl || !dladdr(cl->clGetPlatformIDs, &loader)) {
        find(findings, PROBLEM, "Install an OpenCL loader, such as ocl-icd-libopencl1.",
             "libOpenCL.so.1 cannot be loaded");
        return NULL;
    }
    struct buffer file = {0};
    files_read(loader.dli_fname, LOADER_MAX_SIZE, &file);
    bool layers = span_contains(buffer_span(&file), "OPENCL_LAYERS");
    buffer_free(&file);
    if (layers)
        find(findings, OK, NULL, "%s, with layers", loader.dli_fname);
    else
        find(findings, WARNING, GET_LAYERS,
             "%s has no layers; `clshim run` works with it, and `clshim enable` does not", loader.dli_fname);
    return layers ? NULL : loader.dli_fname;
}

static bool is_in_this_session(void)
{
    g_auto(GStrv) layers = g_strsplit(getenv("OPENCL_LAYERS") ?: "", ":", -1);
    char **layer = layers;
    while (*layer && !(launcher_is_shim(*layer) && access(*layer, R_OK) == 0))
        layer++;
    return *layer != NULL;
}

static void check_enabled(struct findings *findings, bool in_session, const char *layerless)
{
    char shim[PATH_MAX] = "";
    process_find_sibling("lib", "libclshim.so", shim);
    g_autoptr(GArray) files = login_files_list();
    const char *enabled = NULL, *other = NULL;
    for (unsigned i = 0; i < files->len; i++) {
        const struct login_file *file = &g_array_index(files, struct login_file, i);
        enum login_file_names names = login_file_names(file, shim);
        if (names != LOGIN_FILE_NAMES_NONE && !enabled)
            enabled = file->path;
        if (names == LOGIN_FILE_NAMES_ANOTHER)
            other = file->path;
    }
    if (!enabled && !in_session)
        find(findings, OK, NULL, "off; use `clshim run`, or `clshim enable` to have it always on");
    else if (layerless)
        find(findings, WARNING, GET_LAYERS, "without effect, since %s has no layers", layerless);
    else if (other)
        find(findings, WARNING, "Run `clshim enable` to use this one.", "%s names another installation",
             other);
    else if (!in_session)
        find(findings, WARNING,
             "Log in again. If that does not help, run `clshim enable` again, and see whether a later line "
             "of your start-up files replaces OPENCL_LAYERS.",
             "enabled, but not in this session: see %s", enabled);
    else
        find(findings, OK, NULL, enabled ? "on" : "on in this session only, through OPENCL_LAYERS");
}

/* Without it PoCL has no device, or fails every build. */
static void check_pocls_folder(struct findings *findings)
{
    char top[PATH_MAX];
    if (own_cache_place(quirks_for("Portable Computing Language"), top) && !paths_is_writable(top))
        find(findings, WARNING, "Set POCL_CACHE_DIR to a folder that you can write to.",
             "PoCL does not work, with or without clshim, since it cannot write to %s: %s", top,
             strerror(errno));
}

static void check_vendor_file(const char *path, const char *name, void *findings)
{
    struct buffer text = {0};
    char *library = g_str_has_suffix(name, ".icd") && files_read(path, PATH_MAX, &text)
                        ? span_copy(span_trim(buffer_span(&text)))
                        : NULL;
    if (library && !dlopen(library, RTLD_LAZY | RTLD_LOCAL))
        find(findings, WARNING, "Install that driver, add its folder to LD_LIBRARY_PATH, or remove the file.",
             "%s: %s", path, dlerror());
    else if (library && strstr(library, "libpocl"))
        check_pocls_folder(findings);
    free(library);
    buffer_free(&text);
}

static void check_device(struct findings *findings, const struct device *device)
{
    const struct device_driver *driver;
    char detail[DRIVER_DETAIL_SIZE] = "";
    enum reason reason =
        device ? device_driver(device, fingerprint_driver, &driver, detail) : REASON_DEVICE_UNREADABLE;
    if (reason)
        find(findings, PROBLEM, *reason_row(reason)->remedy ? reason_row(reason)->remedy : NULL,
             "%s: its programs are not cached. %s %s", device ? device->name : "a device",
             reason_row(reason)->explanation, detail);
    else if (!*device->quirks->platform)
        find(findings, WARNING, "Run `clshim doctor --self-test`. docs/drivers.md says what is cached on it.",
             "%s, driver %s: a driver that clshim has no special knowledge of", device->name,
             device->driver_version);
    else
        find(findings, OK, NULL, "%s, driver %s", device->name, device->driver_version);
}

static void check_drivers(struct findings *findings, const cl_icd_dispatch *cl)
{
    cl_device_id devices[OPENCL_MAX_DEVICES];
    cl_uint count = opencl_devices(cl, devices);
    for (cl_uint i = 0; i < count; i++)
        check_device(findings, device_describe(cl, devices[i]));
    const char *vendors = getenv("OCL_ICD_VENDORS");
    vendors = vendors && *vendors ? vendors : "/etc/OpenCL/vendors";
    size_t before = json_array_size(findings->checks);
    if (!files_each(vendors, check_vendor_file, findings))
        check_vendor_file(vendors, vendors, findings);
    if (!count)
        find(findings, PROBLEM,
             json_array_size(findings->checks) > before
                 ? "See the warning above."
                 : "Install your GPU's OpenCL driver, or pocl-opencl-icd for the CPU.",
             "no OpenCL device in %s", vendors);
}

static void check_cache_folder(struct findings *findings, enum verdict if_unwritable)
{
    struct statvfs disk;
    if (!folder_takes_files())
        find(findings, if_unwritable, CATALOG_WRITE_REMEDY, "cannot write to %s: %s", settings.cache_dir,
             strerror(errno));
    else if (statvfs(settings.cache_dir, &disk) == 0 && disk.f_bavail * disk.f_frsize < LOW_SPACE)
        find(findings, WARNING, "Free some space, or run `clshim prune`.", "%s has only %s free",
             settings.cache_dir, cli_size(disk.f_bavail * disk.f_frsize).text);
    else
        find(findings, OK, NULL, "%s, up to %s", settings.cache_dir, cli_size(settings.cache_max_size).text);
}

static void find_unsafe_folder(struct findings *findings)
{
    struct buffer cause = {0}, remedy = {0};
    folder_explain_unsafe(&cause, &remedy);
    find(findings, PROBLEM, remedy.data, "%s: %s", settings.cache_dir, (char *)cli_need_memory(cause.data));
    buffer_free(&cause);
    buffer_free(&remedy);
}

/* Returns whether any of them can be read. */
static bool check_shared_folders(struct findings *findings)
{
    bool any = false;
    for (struct span rest = span_of_text(settings.shared_dirs), folder; span_split(&rest, ":", &folder);) {
        char path[PATH_MAX];
        bool readable =
            files_path(path, "%.*s/entries", (int)folder.size, folder.data) && access(path, X_OK) == 0;
        if (readable)
            find(findings, OK, NULL, "%.*s, shared", (int)folder.size, folder.data);
        else
            find(findings, WARNING,
                 "Correct CLSHIM_SHARED_DIRS, or open the folder to readers (chmod go+rx).", "%s: %s", path,
                 strerror(errno));
        any |= readable;
    }
    return any;
}

static void check_cache(struct findings *findings)
{
    bool has_shared = check_shared_folders(findings);
    enum folder_state state = folder_check();
    if (settings.cache == CACHE_OFF)
        find(findings, WARNING, "Unset CLSHIM_CACHE.", "the cache is off");
    else if (state == FOLDER_UNSET)
        find(findings, PROBLEM, "Set CLSHIM_CACHE_DIR.", "there is no cache folder, since HOME is not set");
    else if (state == FOLDER_UNSAFE)
        find_unsafe_folder(findings);
    else if (settings.cache == CACHE_READONLY)
        find(findings, OK, NULL, "%s, read-only", settings.cache_dir);
    else
        check_cache_folder(findings, has_shared ? WARNING : PROBLEM);
}

static void check_remote(struct findings *findings)
{
    struct buffer message = {0}, doubts = {0};
    bool well = remote_check(&message, &doubts);
    if (settings.remote)
        find(findings,
             !well         ? PROBLEM
             : doubts.size ? WARNING
                           : OK,
             NULL, "%s%s", buffer_span(&message).data, doubts.size ? buffer_span(&doubts).data : "");
    buffer_free(&message);
    buffer_free(&doubts);
}

/* NULL if one of the providers loads. Otherwise why the first does not, as a text to free. */
static char *try_providers(void)
{
    static const char *const files[] = {TRACE_PROVIDER_FILES};
    g_autofree char *problem = NULL;
    setenv("LTTNG_UST_REGISTER_TIMEOUT", "0", 1);
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        char path[PATH_MAX];
        if (!process_find_sibling("lib", files[i], path))
            continue;
        if (dlopen(path, RTLD_NOW | RTLD_LOCAL))
            return NULL;
        problem = problem ? problem : g_strdup(dlerror());
    }
    return g_strdup(problem ? problem : "there is no libclshim-trace.so");
}

static void check_lttng(struct findings *findings)
{
    g_autofree char *daemon = g_find_program_in_path("lttng-sessiond");
    g_autofree char *problem = try_providers();
    if (problem)
        find(findings, WARNING,
             "Install lttng-tools and LTTng-UST 2.12 or later: liblttng-ust1 on Debian and Ubuntu "
             "(liblttng-ust0 on Debian 11), lttng-ust on RHEL.",
             "no tracing, though caching works: %s", problem);
    else if (!daemon)
        find(findings, WARNING, "Install lttng-tools.",
             "no lttng-sessiond, so traces cannot be recorded here");
    else
        find(findings, OK, NULL,
             daemon_is_listening() ? "a session daemon is running"
                                   : "ready; `clshim trace` starts a session daemon");
}

static void print_text(const json_t *checks)
{
    for (size_t i = 0; i < json_array_size(checks); i++) {
        const json_t *check = json_array_get(checks, i);
        const char *fix = json_string_value(json_object_get(check, "fix"));
        printf("%-8s %-7s ", json_string_value(json_object_get(check, "status")),
               json_string_value(json_object_get(check, "subject")));
        describe_print_value(json_object_get(check, "message"));
        printf(fix ? "\n                 %s\n" : "\n", fix);
    }
}

static int check_set_up(bool json)
{
    struct findings findings = {json_array(), "shim", OK};
    check_shim(&findings);
    findings.subject = "build";
    check_build(&findings);
    /* A loader cuts the variable short when it reads it. */
    bool in_session = is_in_this_session();
    const cl_icd_dispatch *cl = opencl_loader();
    findings.subject = "loader";
    const char *layerless = check_loader(&findings, cl);
    findings.subject = "enable";
    check_enabled(&findings, in_session, layerless);
    findings.subject = "driver";
    if (cl)
        check_drivers(&findings, cl);
    findings.subject = "cache";
    check_cache(&findings);
    findings.subject = "remote";
    check_remote(&findings);
    findings.subject = "LTTng";
    check_lttng(&findings);
    if (json)
        cli_print_json(
            json_pack("{s:s, s:O}", "status", verdict_names[findings.worst], "checks", findings.checks));
    else
        print_text(findings.checks);
    json_decref(findings.checks);
    return findings.worst == PROBLEM ? EXIT_FAILURE : EXIT_SUCCESS;
}

struct request {
    bool self_test;
    struct selftest_request options;
};

static void parse_scenario(const char *name, struct argp_state *state, struct selftest_request *options)
{
    options->scenario = scenarios_find(name);
    if (options->scenario)
        return;
    g_autoptr(GString) names = g_string_new("");
    for (const struct scenario *scenario = scenarios; scenario->name; scenario++)
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", scenario->name);
    argp_error(state, "no scenario '%s'; there are %s", name, names->str);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct request *request = state->input;
    struct selftest_request *options = &request->options;
    double ns;
    switch (key) {
    case KEY_SELF_TEST:
        request->self_test = true;
        return 0;
    case CLI_KEY_JSON:
        options->json = true;
        return 0;
    case 'd':
        options->device = argument;
        return 0;
    case 's':
        parse_scenario(argument, state, options);
        return 0;
    case 't':
        if (quantity_parse_duration(argument, SECOND, &ns) && ns >= MILLISECOND && ns <= MAX_TIMEOUT)
            options->timeout = (uint64_t)ns;
        else
            argp_error(state, "--timeout takes a number of seconds, up to a day, not '%s'", argument);
        return 0;
    case ARGP_KEY_END:
        if (!request->self_test && (options->device || options->scenario || options->timeout))
            argp_error(state, "--device, --scenario and --timeout need --self-test");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

int command_doctor(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"self-test", KEY_SELF_TEST, NULL, 0,
         "Instead, run short scenarios on each device without and with the shim, and compare them", 0},
        {"device", 'd', "TEXT", 0, "Self-test only the devices whose name holds this", 0},
        {"scenario", 's', "NAME", 0, "Run only this scenario of the self-test", 0},
        {"timeout", 't', "SECONDS", 0, "When a process of the self-test counts as hung", 0},
        CLI_OPTION_JSON,
        {0}};
    static const struct argp argp = {
        options, parse_option,
        .doc =
            "Check the loader, the drivers, the cache, the remote and LTTng, and name the fix for what is "
            "wrong.\vThe exit status is 1 if there is a problem; warnings leave it 0. With --self-test it is "
            "1 if the shim made a difference, or nothing could be compared."};
    struct request request = {0};
    cli_parse(&argp, argc, argv, &request);
    return request.self_test ? selftest_run(&request.options) : check_set_up(request.options.json);
}
