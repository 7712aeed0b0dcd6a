#include "tools/common/login_files.h"

#include "base/files.h"
#include "tools/common/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_SIZE ((size_t)16 << 20)
/* After a byte-order mark a shell takes this for a command, so it has no character that would end one. */
#define MARK "# Added by clshim enable. clshim disable removes this line and the next."
#define MADE " New: file %c, folders %c."

struct made {
    int file;
    int folders;
};

/* Offsets in a file's text. */
struct block {
    size_t start;
    size_t line;
    size_t end;
    struct made made;
};

/* The closing comment keeps the line valid if an editor adds a carriage return. */
static char *line_for_sh(const char *shim)
{
    g_autofree char *quoted = g_shell_quote(shim);
    return g_strdup_printf(
        "if [ -r %s ]; then case \":${OPENCL_LAYERS-}:\" in *:%s:*) ;; "
        "*) export OPENCL_LAYERS=\"${OPENCL_LAYERS:+$OPENCL_LAYERS:}\"%s ;; esac; fi # clshim",
        quoted, quoted, quoted);
}

static char *escaped(const char *text, const char *special)
{
    GString *out = g_string_new("");
    for (; *text; text++)
        g_string_append_printf(out, "%s%c", !strchr(special, *text) ? "" : *text == '$' ? "$" : "\\", *text);
    return g_string_free(out, FALSE);
}

static char *line_for_fish(const char *shim)
{
    g_autofree char *path = escaped(shim, "\\'");
    return g_strdup_printf(
        "if test -r '%s'; and not contains -- '%s' (string split : -- \"$OPENCL_LAYERS\"); "
        "set -gx OPENCL_LAYERS (string join : -- $OPENCL_LAYERS '%s'); end # clshim",
        path, path, path);
}

static char *line_for_systemd(const char *shim)
{
    g_autofree char *path = escaped(shim, "\\\"$");
    return g_strdup_printf("OPENCL_LAYERS=\"${OPENCL_LAYERS:+$OPENCL_LAYERS:}%s\"", path);
}

static const char *folder_in(const char *variable)
{
    const char *folder = getenv(variable);
    return folder && *folder == '/' ? folder : NULL;
}

static bool shell_is(const char *name)
{
    g_autofree char *shell = g_path_get_basename(getenv("SHELL") ?: "sh");
    return strcmp(shell, name) == 0;
}

bool login_files_cover_shell(void)
{
    return !shell_is("csh") && !shell_is("tcsh") && !shell_is("nu") && !shell_is("xonsh") &&
           !shell_is("elvish");
}

static bool exists(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return access(path, F_OK) == 0;
}

static void add(GArray *list, const char *folder, const char *name, struct login_file file)
{
    file.path = g_build_filename(folder, name, NULL);
    g_array_append_val(list, file);
}

static void add_in_folders(GArray *list, const char *config, const char *zsh, bool in_force)
{
    add(list, config, "environment.d/60-clshim.conf",
        (struct login_file){NULL, "desktop sessions", in_force, line_for_systemd});
    add(list, config, "fish/conf.d/clshim.fish",
        (struct login_file){NULL, "fish", in_force && (shell_is("fish") || exists(config, "fish")),
                            line_for_fish});
    add(list, zsh, ".zprofile",
        (struct login_file){
            NULL, "zsh", in_force && (shell_is("zsh") || exists(zsh, ".zshrc") || exists(zsh, ".zprofile")),
            line_for_sh});
}

static void clear_file(void *file)
{
    g_free(((struct login_file *)file)->path);
}

GArray *login_files_list(void)
{
    GArray *list = g_array_new(FALSE, FALSE, sizeof(struct login_file));
    g_array_set_clear_func(list, clear_file);
    const char *home = folder_in("HOME");
    if (!home)
        return list;
    add(list, home, ".profile", (struct login_file){NULL, "login shells", true, line_for_sh});
    /* bash reads only the first of the three that exists, so a new one would hide .profile. */
    bool first = exists(home, ".bash_profile");
    add(list, home, ".bash_profile", (struct login_file){NULL, "bash", first, line_for_sh});
    add(list, home, ".bash_login",
        (struct login_file){NULL, "bash", !first && exists(home, ".bash_login"), line_for_sh});
    g_autofree char *config = g_build_filename(home, ".config", NULL);
    add_in_folders(list, folder_in("XDG_CONFIG_HOME") ?: config, folder_in("ZDOTDIR") ?: home, true);
    /* The variables may have been set since the lines were added. */
    if (folder_in("XDG_CONFIG_HOME") || folder_in("ZDOTDIR"))
        add_in_folders(list, config, home, false);
    return list;
}

bool login_files_are_ours(void)
{
    const char *home = folder_in("HOME");
    struct stat status;
    if (!home)
        cli_fail("HOME does not hold the whole path of a home folder");
    else if (stat(home, &status) != 0)
        cli_fail("cannot use the home folder %s: %m", home);
    else if (geteuid() == 0 && status.st_uid != 0)
        cli_fail("%s belongs to user %u: run this as that user, without sudo", home, status.st_uid);
    else
        return true;
    return false;
}

static size_t end_of_line(const char *text, size_t at)
{
    at += strcspn(text + at, "\n");
    return at + (text[at] == '\n');
}

/* The mark stands first on its line, but an editor may have put a byte-order mark or spaces before it. */
static bool find_block(const char *text, struct block *block)
{
    const char *mark = strstr(text, MARK);
    if (!mark)
        return false;
    char file = '0', folders = '0';
    sscanf(mark + strlen(MARK), MADE, &file, &folders);
    *block = (struct block){.start = (size_t)(mark - text), .made = {file - '0', folders - '0'}};
    block->line = end_of_line(text, block->start);
    block->end = end_of_line(text, block->line);
    /* The user may have deleted our line, and the next is then theirs. */
    struct span line = span_of(text + block->line, block->end - block->line);
    if (!span_contains(line, "${OPENCL_LAYERS:+") && !span_contains(line, "end # clshim"))
        block->end = block->line;
    return true;
}

/* A text to free; NULL with errno set. */
static char *read_text(const char *path)
{
    struct buffer content = {0};
    bool done = files_read(path, MAX_SIZE, &content);
    int error = done ? EILSEQ : errno;
    char *text = done && strlen(content.data ?: "") == content.size ? g_strdup(content.data ?: "") : NULL;
    buffer_free(&content);
    errno = error;
    return text;
}

static enum login_file_change fail(const char *path)
{
    cli_fail("cannot change %s: %s", path,
             errno == EILSEQ   ? "it is not plain text, but perhaps UTF-16"
             : errno == EINVAL ? "it is not a regular file"
             : errno == EEXIST ? "it is a symbolic link that leads nowhere"
                               : strerror(errno));
    return LOGIN_FILE_FAILED;
}

/* In place, which keeps links, owner and mode. The file grows first, so a full disk finds the old text whole.
 */
static bool rewrite(const char *path, int flags, const char *old, const char *new)
{
    struct stat status;
    int fd = files_open(path, O_WRONLY | flags, 0644, &status);
    if (fd < 0)
        return false;
    size_t shared = MIN(strlen(old), strlen(new));
    bool grown = files_write(fd, (off_t)shared, span_of_text(new + shared));
    bool done = grown && files_write(fd, 0, span_of(new, shared)) && ftruncate(fd, (off_t)strlen(new)) == 0;
    int error = errno;
    if (!done && flags)
        unlink(path);
    else if (!done &&
             (ftruncate(fd, (off_t)strlen(old)) != 0 || (grown && !files_write(fd, 0, span_of_text(old)))))
        cli_fail("%s may be damaged: %m", path);
    close(fd);
    errno = error;
    return done;
}

static int count_missing_folders(const char *path)
{
    g_autofree char *folder = g_strdup(path);
    int count = 0;
    for (char *slash; (slash = strrchr(folder, '/')) > folder && (*slash = '\0', access(folder, F_OK) != 0);)
        count++;
    return MIN(count, 9);
}

static void remove_empty_folders(const char *path, int count)
{
    g_autofree char *folder = g_strdup(path);
    for (char *slash; count-- > 0 && (slash = strrchr(folder, '/')); rmdir(folder))
        *slash = '\0';
}

/* Many a profile never reaches its end: it returns early, or hands over to another shell or to a desktop. */
static enum login_file_change prepend(const char *path, const char *old, const char *line)
{
    struct made made = {.file = !old, .folders = count_missing_folders(path)};
    old = old ?: "";
    g_autofree char *new =
        g_strdup_printf(MARK MADE "\n%s\n%s", '0' + made.file, '0' + made.folders, line, old);
    if (files_make_parents(path, 0700) && rewrite(path, made.file ? O_CREAT | O_EXCL : 0, old, new))
        return made.file ? LOGIN_FILE_CREATED : LOGIN_FILE_EXTENDED;
    fail(path);
    remove_empty_folders(path, made.folders);
    return LOGIN_FILE_FAILED;
}

enum login_file_names login_file_names(const struct login_file *file, const char *shim)
{
    g_autofree char *text = read_text(file->path), *line = file->line_for(shim);
    struct block block;
    if (!text || !find_block(text, &block) || block.line == block.end)
        return LOGIN_FILE_NAMES_NONE;
    struct span present = span_trim(span_of(text + block.line, block.end - block.line));
    return span_is(present, line) ? LOGIN_FILE_NAMES_THIS : LOGIN_FILE_NAMES_ANOTHER;
}

enum login_file_change login_file_enable(const struct login_file *file, const char *shim)
{
    if (login_file_names(file, shim) == LOGIN_FILE_NAMES_THIS)
        return LOGIN_FILE_UNCHANGED;
    g_autofree char *line = file->line_for(shim), *old = read_text(file->path);
    struct block block;
    if (!old && errno != ENOENT)
        return fail(file->path);
    if (!old || !find_block(old, &block))
        return prepend(file->path, old, line);
    g_autofree char *new = g_strdup_printf("%.*s%s%s\n%s", (int)block.line, old,
                                           old[block.line - 1] == '\n' ? "" : "\n", line, old + block.end);
    return rewrite(file->path, 0, old, new) ? LOGIN_FILE_UPDATED : fail(file->path);
}

enum login_file_change login_file_disable(const struct login_file *file)
{
    g_autofree char *old = read_text(file->path);
    if (!old)
        return errno == EACCES || errno == EIO ? fail(file->path) : LOGIN_FILE_UNCHANGED;
    g_autoptr(GString) text = g_string_new(old);
    struct block block;
    if (!find_block(old, &block))
        return LOGIN_FILE_UNCHANGED;
    struct made made = block.made;
    do
        g_string_erase(text, (gssize)block.start, (gssize)(block.end - block.start));
    while (find_block(text->str, &block));
    if (text->len || made.file != 1 || g_file_test(file->path, G_FILE_TEST_IS_SYMLINK))
        return rewrite(file->path, 0, old, text->str) ? LOGIN_FILE_RESTORED : fail(file->path);
    if (unlink(file->path) != 0)
        return fail(file->path);
    remove_empty_folders(file->path, made.folders);
    return LOGIN_FILE_REMOVED;
}
