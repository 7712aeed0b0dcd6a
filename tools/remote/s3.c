/* S3, and the stores that copy it: GetObject and PutObject of one object for each value. libcurl signs. */
#include "tools/remote/bucket.h"
#include "tools/remote/web.h"

#include <glib.h>
#include <string.h>

/* Earlier ones do not sign the hash of an upload. */
#define OLDEST_LIBCURL 0x075700
#if LIBCURL_VERSION_NUM < 0x074b00
#define CURLOPT_AWS_SIGV4 ((CURLoption)(CURLOPTTYPE_STRINGPOINT + 305))
#endif

#define WRONG_REGION "the bucket is in another region; name it in AWS_REGION"
#define WRONG_KEYS "wrong credentials: "

/* The first row that fits is taken. */
static const struct {
    const char *code;
    const char *in_message;
    enum server_result result;
    const char *advice;
} errors[] = {
    {"InvalidAccessKeyId", "", SERVER_DOWN,
     WRONG_KEYS "the server does not know AWS_ACCESS_KEY_ID; temporary keys also need AWS_SESSION_TOKEN"},
    {"SignatureDoesNotMatch", "", SERVER_DOWN,
     WRONG_KEYS "AWS_SECRET_ACCESS_KEY does not belong to AWS_ACCESS_KEY_ID"},
    {"InvalidToken", "", SERVER_DOWN, WRONG_KEYS "the server refuses AWS_SESSION_TOKEN"},
    {"Unauthorized", "", SERVER_DOWN, WRONG_KEYS "check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"},
    {"ExpiredToken", "", SERVER_DOWN,
     "the credentials have expired; get new keys and a new AWS_SESSION_TOKEN"},
    {"NoSuchBucket", "", SERVER_DOWN,
     "there is no such bucket; create it, or check its name in CLSHIM_REMOTE"},
    {"InvalidBucketName", "", SERVER_DOWN,
     "the server does not allow that name for a bucket; check CLSHIM_REMOTE"},
    {"RequestTimeTooSkewed", "", SERVER_DOWN, "this machine's clock is too far from the server's; set it"},
    {"PermanentRedirect", "", SERVER_DOWN, WRONG_REGION},
    {"TemporaryRedirect", "", SERVER_DOWN, WRONG_REGION},
    {"AuthorizationHeaderMalformed", "", SERVER_DOWN, WRONG_REGION},
    {"IllegalLocationConstraintException", "", SERVER_DOWN, WRONG_REGION},
    {"AccessDenied", "kms:", SERVER_REFUSED,
     "these credentials may not use the bucket's KMS key; allow kms:GenerateDataKey and kms:Decrypt"},
    {"EntityTooLarge", "", SERVER_UNUSABLE, "the entry is larger than the server allows"},
    {"KMS.ThrottlingException", "", SERVER_THROTTLED, "KMS throttles requests; turn on the S3 Bucket Key"},
    {"OperationAborted", "", SERVER_THROTTLED, "another node is writing the same object"},
};

/* From the XML page of a failed request. Either may be NULL. */
struct error {
    char *code;
    char *message;
};

/* A process has one remote, so this is made once and never freed. */
static struct bucket bucket;

/* False if the bucket has a problem. */
static bool locate(const struct server *server)
{
    if (!bucket.folder)
        bucket = bucket_locate(server->url);
    return !bucket.problem;
}

/* The server's words go to logs and terminals, and it may echo what it was sent. */
static char *make_safe(const char *text, size_t size)
{
    const char *secrets[] = {bucket.session_token, bucket.secret_key, bucket.key_id};
    char *safe = g_strndup(text, size);
    for (size_t i = 0; i < COUNT_OF(secrets); i++) {
        if (!secrets[i])
            continue;
        g_auto(GStrv) pieces = g_strsplit(safe, secrets[i], -1);
        g_free(safe);
        safe = g_strjoinv("***", pieces);
    }
    for (char *at = safe; *at; at++)
        *at = g_ascii_isprint(*at) ? *at : ' ';
    return g_strstrip(safe);
}

static void take_text(GMarkupParseContext *context, const char *text, gsize size, void *data,
                      GError **failure)
{
    struct error *error = data;
    const char *element = g_markup_parse_context_get_element(context);
    if (!error->code && g_strcmp0(element, "Code") == 0)
        error->code = make_safe(text, size);
    if (!error->message && g_strcmp0(element, "Message") == 0)
        error->message = make_safe(text, size);
}

static enum server_result advise(struct server *server, const struct web_exchange *exchange, const char *code,
                                 const char *message)
{
    bool is_put = exchange->upload.data;
    for (size_t i = 0; i < COUNT_OF(errors); i++) {
        if (strcmp(code, errors[i].code) == 0 && strstr(message, errors[i].in_message))
            return server_fail(server, errors[i].result, "%s", errors[i].advice);
    }
    if (strcmp(code, "AccessDenied") == 0 && is_put)
        return server_fail(server, SERVER_REFUSED,
                           "these credentials may not write there; allow s3:PutObject, or set "
                           "CLSHIM_REMOTE_READONLY=on");
    /* This is also how a missing object looks to those who may not list the bucket. */
    if (strcmp(code, "AccessDenied") == 0)
        return server_fail(server, SERVER_ABSENT, "these credentials may not read there; allow s3:GetObject");
    enum server_result failure = is_put ? SERVER_REFUSED : SERVER_DOWN;
    /* Advice that goes by the status alone is meant for web servers. */
    if (*code && !web_is_throttling(exchange->status))
        return server_fail(server, failure, "the server answers %s with status %ld", is_put ? "PUT" : "GET",
                           exchange->status);
    if (exchange->status == 404 && !is_put)
        return server_fail(server, SERVER_ABSENT,
                           "the server does not answer as S3 does; check AWS_ENDPOINT_URL");
    return web_fail(server, exchange, failure);
}

static enum server_result interpret_error(struct server *server, const struct web_exchange *exchange)
{
    static const GMarkupParser parser = {.text = take_text};
    struct error error = {0};
    g_autoptr(GMarkupParseContext) context = g_markup_parse_context_new(&parser, 0, &error, NULL);
    g_markup_parse_context_parse(context, exchange->page, -1, NULL);
    g_autofree char *code = error.code, *message = error.message;
    if (g_strcmp0(code, "NoSuchKey") == 0 && !exchange->upload.data)
        return SERVER_ABSENT;
    enum server_result result = advise(server, exchange, code ?: "", message ?: "");
    size_t length = strlen(server->problem);
    if (code)
        g_snprintf(server->problem + length, sizeof server->problem - length, " (%.64s: %.500s)", code,
                   message ?: "no message");
    return result;
}

/* libcurl 7.88 does not add the content's hash, which S3 requires. It also signs a header that is named only
 * to be left out, so "Expect:" cannot be given here. */
static enum server_result perform(struct server *server, const char *name, struct web_exchange exchange)
{
    g_autofree char *url = g_strconcat(bucket.folder, name, NULL);
    g_autofree char *hash = g_compute_checksum_for_data(
        G_CHECKSUM_SHA256, (const guchar *)exchange.upload.data, exchange.upload.size);
    g_autofree char *hash_header = g_strconcat("x-amz-content-sha256: ", hash, NULL);
    g_autofree char *token_header =
        bucket.session_token ? g_strconcat("x-amz-security-token: ", bucket.session_token, NULL) : NULL;
    exchange.url = url;
    size_t count = exchange.headers[0] ? 1 : 0;
    exchange.headers[count] = hash_header;
    exchange.headers[count + 1] = token_header;
    enum server_result result = web_perform(server, &exchange);
    return result == SERVER_DONE && exchange.status != 200 ? interpret_error(server, &exchange) : result;
}

static enum server_result s3_get(struct server *server, const char *name, size_t limit, struct buffer *value)
{
    return perform(server, name, (struct web_exchange){.download = value, .limit = limit});
}

/* A bucket with Object Lock refuses an upload without Content-MD5. */
static enum server_result s3_put(struct server *server, const char *name, struct span value)
{
    guint8 md5[16];
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_MD5);
    g_checksum_update(checksum, (const guchar *)value.data, (gssize)value.size);
    g_checksum_get_digest(checksum, md5, &(gsize){sizeof md5});
    g_autofree char *text = g_base64_encode(md5, sizeof md5);
    g_autofree char *header = g_strconcat("Content-MD5: ", text, NULL);
    return perform(server, name, (struct web_exchange){.headers = {header}, .upload = value});
}

static void s3_prepare(const struct server *server)
{
    if (locate(server))
        libcurl_prepare(server, web_is_secure(bucket.folder));
}

static enum server_result s3_connect(struct server *server)
{
    if (web_open(server) != SERVER_DONE)
        return SERVER_DOWN;
    const curl_version_info_data *version = libcurl.version_info(CURLVERSION_NOW);
    if (version->version_num < OLDEST_LIBCURL)
        return server_fail(
            server, SERVER_DOWN,
            "s3:// needs libcurl 7.87 or newer, and this is %s; use clshim's archive or wheel, "
            "which bring their own",
            version->version);
    if (!locate(server))
        return server_fail(server, SERVER_DOWN, "%s", bucket.problem);
    server->named_by = "AWS_ENDPOINT_URL (for Amazon, AWS_REGION)";
    server->route = bucket.folder;
    g_autofree char *scope = g_strdup_printf("aws:amz:%s:s3", bucket.region);
    libcurl.easy_setopt(server->connection, CURLOPT_USERNAME, bucket.key_id);
    libcurl.easy_setopt(server->connection, CURLOPT_PASSWORD, bucket.secret_key);
    libcurl.easy_setopt(server->connection, CURLOPT_EXPECT_100_TIMEOUT_MS, 200L);
    if (libcurl.easy_setopt(server->connection, CURLOPT_AWS_SIGV4, scope) != CURLE_OK)
        return server_fail(server, SERVER_DOWN, "this libcurl was built without AWS signatures");
    return SERVER_DONE;
}

const struct server_protocol s3_protocol = {
    .prepare = s3_prepare,
    .connect = s3_connect,
    .get = s3_get,
    .put = s3_put,
    .disconnect = libcurl_close,
    .authority_variable = "AWS_CA_BUNDLE",
};
