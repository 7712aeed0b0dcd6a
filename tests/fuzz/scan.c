/* Fuzzes the header scan. An input is a source, options and an embedded header, separated by \1. */
#include "scan/scan.h"
#include "base/files.h"
#include "scan/lexer.h"
#include "tests/fuzz/fuzz.h"

#include <errno.h>
#include <string.h>

#define TREE "scan-tree"

static bool scanning;
/* The allocation that brings this to zero fails. */
static size_t countdown;

int __real_stat(const char *path, struct stat *status);
int __wrap_stat(const char *path, struct stat *status);
void *__real_calloc(size_t count, size_t size);
void *__wrap_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);
void *__wrap_realloc(void *memory, size_t size);

/* The scan sees nothing of this machine but our tree. */
int __wrap_stat(const char *path, struct stat *status)
{
    if (!scanning || (strncmp(path, TREE "/", strlen(TREE "/")) == 0 && !strstr(path, "..")))
        return __real_stat(path, status);
    errno = ENOENT;
    return -1;
}

void *__wrap_calloc(size_t count, size_t size)
{
    return scanning && --countdown == 0 ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *memory, size_t size)
{
    return scanning && --countdown == 0 ? NULL : __real_realloc(memory, size);
}

static void put(const char *path, const char *text)
{
    REQUIRE(files_make_parents(path, 0700));
    FILE *file = fopen(path, "w");
    REQUIRE(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    put(TREE "/a", "#include \"d/b\"\n#if A\n#include <c>\n#endif\n");
    put(TREE "/d/b", "#include \"./b\"\n#include \".//b\"\n#include <a>\n");
    put(TREE "/d/c", "#define CAT(a, b) a##b\nTE__\n");
    return 0;
}

static void note(const struct scan_file *file, void *context)
{
    struct digest *all = context;
    *all = digest_pair(*all, digest_pair(digest_of(span_of_text(file->path)), file->identity));
}

/* A copy without a NUL after it, so that the sanitizer sees any read past its end. */
static struct span take_part(struct span *rest)
{
    const char *end = memchr(rest->data, '\1', rest->size);
    size_t size = end ? (size_t)(end - rest->data) : rest->size, step = size + (end != NULL);
    char *copy = malloc(size ? size : 1);
    REQUIRE(copy);
    memcpy(copy, rest->data, size);
    *rest = span_of(rest->data + step, rest->size - step);
    return (struct span){copy, size};
}

static enum reason scan(struct scan_input input, size_t failing_allocation, struct digest *all)
{
    struct buffer tried = {0}, movable = {0};
    input.tried = &tried;
    input.movable = &movable;
    input.found = note;
    input.context = all;
    countdown = failing_allocation;
    scanning = true;
    struct scan_result result = scan_includes(&input);
    scanning = false;
    buffer_free(&tried);
    buffer_free(&movable);
    REQUIRE(memchr(result.detail, '\0', sizeof result.detail));
    return result.reason;
}

static bool is_notable(const struct token *token)
{
    return token->kind == TOKEN_STRING || token->kind == TOKEN_HASH || token->kind == TOKEN_PASTE ||
           strcmp(token->text, "_") == 0 || strcmp(token->text, "asm") == 0 ||
           strncmp(token->text, "__", 2) == 0;
}

static void check_fast_lexer(struct span text, bool in_directive)
{
    struct lexer slow = lexer_open(text, 0), fast = slow;
    slow.in_directive = fast.in_directive = in_directive;
    struct token expected, got;
    do {
        lexer_next(&slow, &expected);
        if (!is_notable(&expected) && expected.kind != TOKEN_END)
            continue;
        do
            lexer_next_notable(&fast, &got);
        while (got.kind != TOKEN_END && (fast.at < slow.at || expected.kind == TOKEN_END));
        REQUIRE(fast.at == slow.at && got.kind == expected.kind && strcmp(got.text, expected.text) == 0);
    } while (expected.kind != TOKEN_END);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span rest = span_of(data, size);
    struct span source = take_part(&rest), options = take_part(&rest);
    struct scan_header header = {span_of_text("e"), take_part(&rest)};
    struct scan_input input = {.source = source,
                               .macros = {"__", "__A", "__N"},
                               .options = &options,
                               .option_count = 1,
                               .quotes_end_words = size % 2,
                               .source_folder = span_of_text(TREE "/*"),
                               .prefix = "a_prefix",
                               .headers = &header,
                               .header_count = 1,
                               .folders = span_of_text(TREE ":" TREE "/d")};
    check_fast_lexer(source, false);
    check_fast_lexer(source, true);

    /* Short of memory, a scan gives a reason or the same list. */
    struct digest whole = {{0}}, starved = {{0}};
    enum reason reason = scan(input, 0, &whole);
    if (!scan(input, 1 + digest_short(data, size) % 96, &starved))
        REQUIRE(!reason && digest_equal(whole, starved));

    free((void *)source.data);
    free((void *)options.data);
    free((void *)header.text.data);
    return 0;
}
