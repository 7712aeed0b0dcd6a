#include "tools/analysis/read/metadata.h"

#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <unistd.h>

/* CTF 2's metadata is JSON, with this before each value. */
#define RECORD_SEPARATOR "\x1e"
#define LARGEST_METADATA (256 << 20)
#define METADATA_MAGIC 0x75d11d57

/* Of each packet in a metadata file that is not plain text. Sizes are in bits, in the writer's byte order. */
struct __attribute__((packed)) metadata_header {
    uint32_t magic;
    uint8_t uuid_and_checksum[20];
    uint32_t content_size;
    uint32_t packet_size;
    uint8_t schemes_and_version[5];
};

static bool read_metadata(const char *folder, struct buffer *content)
{
    g_autofree char *path = g_build_filename(folder, "metadata", NULL);
    return files_read(path, LARGEST_METADATA, content);
}

/* libbabeltrace2 2.0 loops for ever on a metadata packet that is cut short. */
static bool packets_are_whole(struct span rest)
{
    struct metadata_header header;
    if (rest.size < sizeof header)
        return true;
    memcpy(&header, rest.data, sizeof header);
    bool swapped = header.magic == __builtin_bswap32(METADATA_MAGIC);
    if (!swapped && header.magic != METADATA_MAGIC)
        return true;
    while (rest.size >= sizeof header) {
        memcpy(&header, rest.data, sizeof header);
        size_t content = (swapped ? __builtin_bswap32(header.content_size) : header.content_size) / 8;
        size_t packet = (swapped ? __builtin_bswap32(header.packet_size) : header.packet_size) / 8;
        if (content < sizeof header || content > packet || content > rest.size)
            return false;
        packet = MIN(packet, rest.size);
        rest = span_of(rest.data + packet, rest.size - packet);
    }
    return rest.size == 0;
}

char *metadata_explain(const char *folder, char *problem)
{
    /* Linux refuses a read lease on a file that is open for writing. The signal is one that is ignored. */
    g_autofree char *path = g_build_filename(folder, "metadata", NULL);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool written =
        fd >= 0 && fcntl(fd, F_SETSIG, SIGURG) == 0 && fcntl(fd, F_SETLEASE, F_RDLCK) != 0 && errno == EAGAIN;
    if (fd >= 0)
        close(fd);
    if (!written)
        return problem;
    g_free(problem);
    return g_strdup_printf("the trace in %s is still being recorded; end its session, or run `lttng rotate`",
                           folder);
}

char *metadata_problem(const char *folder)
{
    struct buffer content = {0};
    char *problem = NULL;
    if (!read_metadata(folder, &content))
        problem = g_strdup_printf("cannot read %s/metadata: %m", folder);
    else if (!content.size || !packets_are_whole(buffer_span(&content)))
        problem = g_strdup_printf("the trace in %s is damaged: its metadata is cut short. The disk was full, "
                                  "or the session did not end",
                                  folder);
    buffer_free(&content);
    return problem ? metadata_explain(folder, problem) : NULL;
}

bool metadata_is_ctf_2(const char *folder)
{
    struct buffer content = {0};
    bool is_2 = read_metadata(folder, &content) && span_starts_with(buffer_span(&content), RECORD_SEPARATOR);
    buffer_free(&content);
    return is_2;
}

char *metadata_environment(const char *text, const char *name)
{
    g_autofree char *pattern = g_strdup_printf("\\b%s\"?\\s*[=:]\\s*\"([^\"]*)", name);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 1) : g_strdup("");
}
