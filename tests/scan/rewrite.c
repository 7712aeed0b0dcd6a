/* Preloaded, this changes a header at the worst moment: PoCL has hashed it, and asks whether it has code for
 * that hash already. Once, it writes "2" over the first "1" in the file TEST_REWRITE. PoCL keeps a large
 * header mapped, and so compiles the new text. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void rewrite(const char *path)
{
    char line[64] = "";
    int fd = open(path, O_RDWR);
    const char *digit = read(fd, line, sizeof line - 1) > 0 ? strchr(line, '1') : NULL;
    if (digit && pwrite(fd, "2", 1, digit - line) != 1)
        abort();
    close(fd);
}

int access(const char *path, int mode)
{
    const char *header = getenv("TEST_REWRITE");
    int result = faccessat(AT_FDCWD, path, mode, 0);
    if (header && result != 0 && strstr(path, "/program.bc"))
        rewrite(header);
    return result;
}
