#include "tools/remote/bucket.h"

#include "base/settings.h"

#include <glib.h>
#include <string.h>

#define DEFAULT_REGION "us-east-1"
/* S3 allows a key 1024 bytes, and our names need some. */
#define MAX_PREFIX 900

static char *variable(const char *name)
{
    struct span value = settings_variable(name);
    return g_strndup(value.data, value.size);
}

static bool is_like(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0);
}

/* The keys and the token go into headers, so a line break must not get through. */
static const char *read_credentials(struct bucket *bucket)
{
    bucket->key_id = variable("AWS_ACCESS_KEY_ID");
    bucket->secret_key = variable("AWS_SECRET_ACCESS_KEY");
    bucket->session_token = variable("AWS_SESSION_TOKEN");
    if (!bucket->key_id || !bucket->secret_key)
        return "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY; profiles and instance roles are not read, "
               "but `aws configure export-credentials --format env` prints their credentials";
    if (!is_like("^[!-~]+$", bucket->key_id) || !is_like("^[!-~]*$", bucket->session_token ?: ""))
        return "AWS_ACCESS_KEY_ID or AWS_SESSION_TOKEN has a space, a line break or another stray character "
               "in it; copy it again";
    return NULL;
}

static const char *read_region(struct bucket *bucket)
{
    g_autofree char *region = variable("AWS_REGION") ?: variable("AWS_DEFAULT_REGION");
    /* Another store's region is any name, in any case. */
    bool is_amazons = !region || is_like("(?i)^[a-z]{2,4}(-[a-z]+)+-[0-9]+$", region);
    bucket->region = is_amazons ? g_ascii_strdown(region ?: DEFAULT_REGION, -1) : g_strdup(region);
    return is_like("^[A-Za-z0-9_.-]{1,63}$", bucket->region)
               ? NULL
               : "AWS_REGION or AWS_DEFAULT_REGION is not a region's name, such as eu-west-1";
}

/* A name with a dot would not match Amazon's certificate as a host, so it goes in the path. */
static void add_amazons_address(GString *url, const char *name, const char *region)
{
    static const struct {
        const char *prefix, *domain;
    } partitions[] = {{"cn-", "amazonaws.com.cn"},    {"eusc-", "amazonaws.eu"},
                      {"us-iso-", "c2s.ic.gov"},      {"us-isob-", "sc2s.sgov.gov"},
                      {"us-isof-", "csp.hci.ic.gov"}, {"eu-isoe-", "cloud.adc-e.uk"}};
    const char *domain = "amazonaws.com";
    for (size_t i = 0; i < COUNT_OF(partitions); i++)
        domain = g_str_has_prefix(region, partitions[i].prefix) ? partitions[i].domain : domain;
    if (is_like("^[a-z0-9-]{1,63}$", name))
        g_string_append_printf(url, "https://%s.s3.%s.%s/", name, region, domain);
    else
        g_string_append_printf(url, "https://s3.%s.%s/%s/", region, domain, name);
}

static const char *add_address(GString *url, const char *name, const char *region)
{
    g_autofree char *endpoint = variable("AWS_ENDPOINT_URL_S3") ?: variable("AWS_ENDPOINT_URL");
    if (!endpoint)
        add_amazons_address(url, name, region);
    else if (is_like("(?i)^https?://[][a-z0-9_.:-]+(/[a-z0-9_.~-]+)*/?$", endpoint))
        g_string_append_printf(url, "%s%s%s/", endpoint, g_str_has_suffix(endpoint, "/") ? "" : "/", name);
    else
        return "AWS_ENDPOINT_URL_S3 or AWS_ENDPOINT_URL is malformed; write https://HOST[:PORT]";
    return NULL;
}

/* As for the aws command, the prefix is plain text. Before 8.9 libcurl signs a path just as it is given, so
 * it is encoded here in the one way that S3 accepts. */
static const char *add_prefix(GString *url, struct span prefix)
{
    if (prefix.size > MAX_PREFIX)
        return "the prefix in CLSHIM_REMOTE is longer than " G_STRINGIFY(MAX_PREFIX) " bytes";
    for (struct span part; span_split(&prefix, "/", &part);) {
        if (span_is(part, ".") || span_is(part, ".."))
            return "the prefix in CLSHIM_REMOTE has . or .. in it; take that out";
        g_autofree char *text = g_strndup(part.data, part.size);
        g_string_append_c(g_string_append_uri_escaped(url, text, NULL, FALSE), '/');
    }
    return NULL;
}

static const char *check_form(const char *name, const char *prefix)
{
    if (is_like("^[A-Za-z0-9][A-Za-z0-9_.-]{0,254}$", name) && !strchr(prefix, '?'))
        return NULL;
    return "CLSHIM_REMOTE is malformed; write s3://BUCKET[/PREFIX], and put the keys and any endpoint in "
           "AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL";
}

struct bucket bucket_locate(const char *url)
{
    const char *path = strstr(url, "://") + 3, *prefix = strchrnul(path, '/');
    g_autofree char *name = g_strndup(path, (gsize)(prefix - path));
    struct bucket bucket = {0};
    GString *folder = g_string_new(NULL);
    const char *problem = check_form(name, prefix);
    problem = problem ?: read_credentials(&bucket);
    problem = problem ?: read_region(&bucket);
    problem = problem ?: add_address(folder, name, bucket.region);
    bucket.problem = problem ?: add_prefix(folder, span_of_text(prefix));
    bucket.folder = g_string_free(folder, FALSE);
    return bucket;
}

void bucket_free(struct bucket *bucket)
{
    g_free(bucket->folder);
    g_free(bucket->region);
    g_free(bucket->key_id);
    g_free(bucket->secret_key);
    g_free(bucket->session_token);
}
