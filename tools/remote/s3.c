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

static const struct {
    const char *code;
    const char *problem;
} errors[] = {
    {"InvalidAccessKeyId",
     "wrong credentials: the server does not know AWS_ACCESS_KEY_ID; temporary keys also "
     "need AWS_SESSION_TOKEN"},
    {"SignatureDoesNotMatch",
     "wrong credentials: AWS_SECRET_ACCESS_KEY does not belong to AWS_ACCESS_KEY_ID"},
    {"InvalidToken", "wrong credentials: the server refuses AWS_SESSION_TOKEN"},
    {"ExpiredToken", "the credentials have expired; get new keys and a new AWS_SESSION_TOKEN"},
    {"NoSuchBucket", "there is no such bucket; create it, or check its name in CLSHIM_REMOTE"},
    {"InvalidBucketName", "the server does not allow that name for a bucket; check CLSHIM_REMOTE"},
    {"RequestTimeTooSkewed", "this machine's clock is too far from the server's; set it"},
    {"PermanentRedirect", WRONG_REGION},
    {"TemporaryRedirect", WRONG_REGION},
    {"AuthorizationHeaderMalformed", WRONG_REGION},
    {"IllegalLocationConstraintException", WRONG_REGION},
    {"SlowDown", "the server throttles requests; start fewer nodes at once"},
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

static bool has_code(const struct web_exchange *exchange, const char *code)
{
    g_autofree char *element = g_strconcat("<Code>", code, "</Code>", NULL);
    return strstr(exchange->page, element);
}

static enum server_result interpret_error(struct server *server, const struct web_exchange *exchange)
{
    bool is_put = exchange->upload.data;
    for (size_t i = 0; i < COUNT_OF(errors); i++) {
        if (has_code(exchange, errors[i].code))
            return server_fail(server, SERVER_DOWN, "%s", errors[i].problem);
    }
    if (has_code(exchange, "AccessDenied") && is_put)
        return server_fail(server, SERVER_REFUSED,
                           "these credentials may not write there; allow s3:PutObject, or set "
                           "CLSHIM_REMOTE_READONLY=on");
    /* This is also how a missing object looks to those who may not list the bucket. */
    if (has_code(exchange, "AccessDenied"))
        return server_fail(server, SERVER_ABSENT, "these credentials may not read there; allow s3:GetObject");
    if (has_code(exchange, "NoSuchKey"))
        return SERVER_ABSENT;
    if (exchange->status == 404 && !is_put)
        return server_fail(server, SERVER_ABSENT,
                           "the server does not answer as S3 does; check AWS_ENDPOINT_URL");
    return web_fail(server, exchange, is_put ? SERVER_REFUSED : SERVER_DOWN);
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
    exchange.headers[0] = hash_header;
    exchange.headers[1] = token_header;
    enum server_result result = web_perform(server, &exchange);
    return result == SERVER_DONE && exchange.status != 200 ? interpret_error(server, &exchange) : result;
}

static enum server_result s3_get(struct server *server, const char *name, size_t limit, struct buffer *value)
{
    return perform(server, name, (struct web_exchange){.download = value, .limit = limit});
}

static enum server_result s3_put(struct server *server, const char *name, struct span value)
{
    return perform(server, name, (struct web_exchange){.upload = value});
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
