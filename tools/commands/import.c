#include "base/process.h"
#include "base/settings.h"
#include "recipe/runs.h"
#include "store/folder.h"
#include "store/store.h"
#include "store/usage.h"
#include "tools/bundle/reader.h"
#include "tools/commands/bundle_request.h"
#include "tools/commands/commands.h"
#include "tools/common/cli.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define TOO_LARGE "it is larger than 16 GiB"

struct progress {
    uint64_t stored;
    uint64_t runs_size; /* of the record of runs, which is no entry */
    uint64_t evicted;
    int error;
};

static const char *name_of(const struct bundle_request *request)
{
    return request->piped ? "the input" : request->file;
}

static bool refuse(const struct bundle_request *request, const char *flaw)
{
    cli_fail("nothing imported from %s: %s", name_of(request), flaw);
    return false;
}

static int open_nameless_file(void)
{
    char name[32], path[PATH_MAX];
    struct stat status;
    snprintf(name, sizeof name, "tmp/%016" PRIx64, process_random());
    int fd = folder_open(name, O_RDWR | O_EXCL, &status);
    if (fd >= 0 && folder_path(path, name))
        unlink(path);
    return fd;
}

/* We read it twice, to check and then to store. A pipe allows only one reading, and a file could be changed
 * between two, so both are of a copy that nobody else can name. */
static bool copy_input(const struct bundle_request *request, FILE *in, int *copy, size_t *size)
{
    static char chunk[256 << 10];
    struct stat status;
    if (fstat(fileno(in), &status) == 0 && (uint64_t)status.st_size > BUNDLE_MAX_FILE_SIZE)
        return refuse(request, TOO_LARGE);
    do {
        struct span piece = span_of(chunk, fread(chunk, 1, sizeof chunk, in));
        if (ferror(in)) {
            cli_fail("cannot read %s: %m", name_of(request));
            return false;
        }
        const char *flaw = *size ? NULL : bundle_check_header(piece);
        if (flaw || *size + piece.size > BUNDLE_MAX_FILE_SIZE)
            return refuse(request, flaw ? flaw : TOO_LARGE);
        if (*copy < 0)
            *copy = open_nameless_file();
        if (*copy < 0 || !files_write(*copy, (off_t)*size, piece)) {
            cli_fail("cannot write in the cache %s: %m", settings.cache_dir);
            return false;
        }
        *size += piece.size;
    } while (!feof(in));
    return true;
}

/* Absent after a message. */
static struct span map_input(const struct bundle_request *request)
{
    FILE *in = request->piped ? stdin : fopen(request->file, "re");
    int copy = -1;
    size_t size = 0;
    bool copied = in && copy_input(request, in, &copy, &size);
    void *bytes = copied ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, copy, 0) : MAP_FAILED;
    if (!in || (copied && bytes == MAP_FAILED))
        cli_fail("cannot read %s: %m", name_of(request));
    if (copy >= 0)
        close(copy);
    if (in && in != stdin)
        fclose(in);
    return bytes == MAP_FAILED ? span_of(NULL, 0) : span_of(bytes, size);
}

/* Pruning as we go keeps the cache near its limit, however large the bundle. */
static bool store_entry(struct span entry, void *context)
{
    struct progress *progress = context;
    if (digest_equal(entry_key(entry), RUNS_KEY)) {
        runs_append(entry_body(entry));
        progress->runs_size += entry.size;
        return true;
    }
    if (!store_write(entry)) {
        progress->error = errno ? errno : EIO;
        return false;
    }
    progress->stored++;
    if (usage_is_over_limit())
        progress->evicted += usage_prune(settings.cache_max_size, 0).entries_removed;
    return true;
}

static void print_totals(const struct bundle_request *request, struct bundle_totals totals, uint64_t evicted)
{
    if (request->json) {
        cli_print_json(json_pack("{s:I, s:I, s:I, s:b}", "entries", (json_int_t)totals.entries, "bytes",
                                 (json_int_t)totals.bytes, "entries_removed", (json_int_t)evicted,
                                 "authenticated", request->secret != NULL));
        return;
    }
    printf("Imported %" PRIu64 " %s (%s), %s.\n", totals.entries, totals.entries == 1 ? "entry" : "entries",
           cli_size(totals.bytes).text, request->secret ? "authenticated" : "not authenticated");
    if (evicted)
        printf("Removed the %" PRIu64 " least recently used, to stay within CLSHIM_CACHE_MAX_SIZE (%s).\n",
               evicted, cli_size(settings.cache_max_size).text);
}

static bool import_bundle(const struct bundle_request *request, struct span bundle)
{
    struct bundle_totals totals = {0};
    struct progress progress = {0};
    const char *flaw = bundle_check(bundle, request->secret, &totals);
    if (flaw)
        return refuse(request, flaw);
    flaw = bundle_each(bundle, store_entry, &progress);
    errno = progress.error ? progress.error : EIO;
    if (flaw || progress.error) {
        cli_fail("stored only %" PRIu64 " of %" PRIu64 " entries in %s: %m", progress.stored, totals.entries,
                 settings.cache_dir);
        return false;
    }
    totals.entries = progress.stored;
    totals.bytes -= progress.runs_size;
    print_totals(request, totals, progress.evicted);
    return true;
}

int command_import(int argc, char **argv)
{
    struct bundle_request request = bundle_parse_request(
        "Add the entries of a file made by `clshim export` to the cache; - reads standard input.\v"
        "The whole file is checked before anything is stored. Entries are executable code: if "
        "CLSHIM_REMOTE_KEY_FILE is set, only a file that was exported with the same key is accepted.",
        argc, argv);
    if (request.piped && isatty(STDIN_FILENO)) {
        cli_fail("not reading a bundle from a terminal; name a file, or use a pipe");
        return EXIT_USAGE;
    }
    struct span bundle = bundle_prepare(&request) ? map_input(&request) : span_of(NULL, 0);
    if (!bundle.data)
        return EXIT_FAILURE;
    bool done = import_bundle(&request, bundle);
    munmap((void *)bundle.data, bundle.size);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
