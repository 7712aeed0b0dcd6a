#include "base/files.h"
#include "base/process.h"
#include "recipe/runs.h"
#include "tools/bundle/writer.h"
#include "tools/commands/bundle_request.h"
#include "tools/commands/commands.h"
#include "tools/common/catalog.h"
#include "tools/common/cli.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

struct exported {
    struct bundle_totals totals;
    uint64_t file_size;
    uint64_t skipped;
};

/* Set while an unfinished file exists. */
static char temporary[PATH_MAX];

static void remove_temporary_and_die(int number)
{
    unlink(temporary);
    signal(number, SIG_DFL);
    raise(number);
}

/* They travel in the form of an entry, so that an importer can compile ahead. */
static void seal_runs(struct buffer *runs)
{
    struct buffer steps = {0};
    runs_read(&steps);
    entry_begin(runs);
    RUNS_EACH (step, buffer_span(&steps)) {
        if (store_has(step->key))
            buffer_add(runs, step, sizeof *step);
    }
    /* One step predicts nothing. */
    if (!entry_seal(runs, RUNS_KEY) || entry_body(buffer_span(runs)).size < 2 * sizeof(struct run_step))
        buffer_free(runs);
    buffer_free(&steps);
}

static bool write_bundle(FILE *out, const struct secret *secret, const struct catalog *catalog,
                         struct exported *exported)
{
    struct bundle_writer *writer = bundle_begin(out, secret);
    bool written = true;
    /* The least recently used first, so that an import which overflows keeps the best. */
    for (size_t i = catalog->count; written && i-- > 0;) {
        struct buffer entry = {0};
        if (catalog_read(&catalog->items[i], &entry) == REASON_NONE)
            written = bundle_add(writer, buffer_span(&entry));
        else
            exported->skipped++;
        buffer_free(&entry);
    }
    struct buffer runs = {0};
    seal_runs(&runs);
    if (written && runs.size)
        bundle_add(writer, buffer_span(&runs));
    written = bundle_end(writer, &exported->totals, &exported->file_size);
    exported->totals.entries -= runs.size > 0;
    exported->totals.bytes -= runs.size;
    buffer_free(&runs);
    return written;
}

/* A regular file is replaced only by a whole bundle. A device or a FIFO is written as it is. */
static FILE *open_output(const char *file, char target[PATH_MAX])
{
    struct stat status;
    bool exists = stat(file, &status) == 0;
    if (exists && !S_ISREG(status.st_mode))
        return fopen(file, "we");
    if ((!realpath(file, target) && !files_path(target, "%s", file)) ||
        !files_path(temporary, "%s.%08" PRIx32 ".tmp", target, (uint32_t)process_random()))
        return NULL;
    static const int fatal[] = {SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
    for (size_t i = 0; i < COUNT_OF(fatal); i++) {
        if (signal(fatal[i], remove_temporary_and_die) == SIG_IGN)
            signal(fatal[i], SIG_IGN);
    }
    FILE *out = fopen(temporary, "wxe");
    if (out && exists)
        fchmod(fileno(out), status.st_mode & 0777);
    return out;
}

static bool close_output(FILE *out, bool written, const char *target)
{
    int error = errno;
    bool closed = fclose(out) == 0;
    bool done = written && closed && (!*temporary || rename(temporary, target) == 0);
    error = written ? errno : error;
    if (!done && *temporary)
        unlink(temporary);
    errno = error;
    return done;
}

static void print_totals(const struct bundle_request *request, const struct exported *exported, FILE *out)
{
    if (request->json) {
        cli_print_json(json_pack("{s:I, s:I, s:I, s:I, s:b}", "entries", (json_int_t)exported->totals.entries,
                                 "bytes", (json_int_t)exported->totals.bytes, "file_bytes",
                                 (json_int_t)exported->file_size, "skipped", (json_int_t)exported->skipped,
                                 "authenticated", request->secret != NULL));
        return;
    }
    fprintf(out, "Exported %" PRIu64 " %s (%s) as %s, %s.\n", exported->totals.entries,
            exported->totals.entries == 1 ? "entry" : "entries", cli_size(exported->totals.bytes).text,
            cli_size(exported->file_size).text, request->secret ? "authenticated" : "not authenticated");
    if (exported->skipped)
        fprintf(out, "Left out %" PRIu64 " that could not be read; `clshim verify` lists them.\n",
                exported->skipped);
}

/* As /dev/stdout is. */
static bool is_standard_output(const char *file)
{
    struct stat named, output;
    return stat(file, &named) == 0 && fstat(STDOUT_FILENO, &output) == 0 && named.st_dev == output.st_dev &&
           named.st_ino == output.st_ino && (!S_ISCHR(named.st_mode) || isatty(STDOUT_FILENO));
}

int command_export(int argc, char **argv)
{
    struct bundle_request request = bundle_parse_request(
        "Write the cache as one compressed file, or with - to standard output.\v"
        "Entries contain the kernel source. If CLSHIM_REMOTE_KEY_FILE is set, the file is authenticated with "
        "that key. Run `clshim wait` first if an application has only just ended.",
        argc, argv);
    request.piped |= is_standard_output(request.file);
    if (request.piped && (request.json || isatty(STDOUT_FILENO))) {
        cli_fail(request.json ? "the bundle and the JSON cannot share standard output; name a file"
                              : "not writing a bundle to a terminal; name a file, or use a pipe");
        return EXIT_USAGE;
    }
    struct catalog catalog;
    if (!bundle_prepare(&request) || !catalog_open(&catalog))
        return EXIT_FAILURE;

    struct exported exported = {0};
    char target[PATH_MAX] = "";
    FILE *out = request.piped ? fdopen(dup(STDOUT_FILENO), "w") : open_output(request.file, target);
    bool done = out && close_output(out, write_bundle(out, request.secret, &catalog, &exported), target);
    if (done)
        print_totals(&request, &exported, request.piped ? stderr : stdout);
    else
        cli_fail("cannot write %s: %m%s", request.piped ? "the output" : request.file,
                 errno == EFBIG ? " (a bundle takes 64 GiB of entries, and 16 GiB compressed)" : "");
    catalog_close(&catalog);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
