/* The address that an s3:// URL and the AWS_* variables give. Nothing here connects. */
#include "tools/remote/bucket.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

struct example {
    const char *url;
    char *variables[3];
    const char *expected;
};

static struct bucket locate(const struct example *example)
{
    clearenv();
    setenv("AWS_ACCESS_KEY_ID", "id", 1);
    setenv("AWS_SECRET_ACCESS_KEY", "secret", 1);
    for (char *const *variable = example->variables; *variable; variable++)
        putenv(*variable);
    return bucket_locate(example->url);
}

static void addresses(void **state)
{
    static const struct example examples[] = {
        {"s3://b-1", {0}, "https://b-1.s3.us-east-1.amazonaws.com/"},
        {"s3://b/x/y", {"AWS_DEFAULT_REGION=eu-west-1"}, "https://b.s3.eu-west-1.amazonaws.com/x/y/"},
        {"s3://b//x//",
         {"AWS_DEFAULT_REGION=eu-west-1", "AWS_REGION=US-GOV-WEST-1"},
         "https://b.s3.us-gov-west-1.amazonaws.com/x/"},
        {"s3://b/", {"AWS_REGION=cn-north-1"}, "https://b.s3.cn-north-1.amazonaws.com.cn/"},
        {"s3://b", {"AWS_REGION=EUSC-de-east-1"}, "https://b.s3.eusc-de-east-1.amazonaws.eu/"},
        {"s3://b", {"AWS_REGION=us-isob-east-1"}, "https://b.s3.us-isob-east-1.sc2s.sgov.gov/"},
        {"s3://a.b/x", {0}, "https://s3.us-east-1.amazonaws.com/a.b/x/"},
        {"s3://Old_Name", {0}, "https://s3.us-east-1.amazonaws.com/Old_Name/"},
        {"s3://b/a b+%2F!*~_.-", {0}, "https://b.s3.us-east-1.amazonaws.com/a%20b%2B%252F%21%2A~_.-/"},
        {"s3://b/x", {"AWS_ENDPOINT_URL=http://[::1]:9000/"}, "http://[::1]:9000/b/x/"},
        {"s3://b",
         {"AWS_ENDPOINT_URL=http://all", "AWS_ENDPOINT_URL_S3=https://one/s3"},
         "https://one/s3/b/"},
    };
    for (size_t i = 0; i < sizeof examples / sizeof *examples; i++) {
        struct bucket bucket = locate(&examples[i]);
        assert_null(bucket.problem);
        assert_string_equal(bucket.folder, examples[i].expected);
        bucket_free(&bucket);
    }
}

static void mistakes(void **state)
{
    char long_url[1024] = "s3://b/";
    memset(long_url + strlen(long_url), 'x', 901);
    const struct example examples[] = {
        {"s3:///x", {0}, "s3://BUCKET"},
        {"s3://host:9000/b", {0}, "AWS_ENDPOINT_URL"},
        {"s3://b/x/../y", {0}, ".."},
        {long_url, {0}, "longer than 900"},
        {"s3://b", {"AWS_SECRET_ACCESS_KEY= "}, "AWS_SECRET_ACCESS_KEY"},
        {"s3://b", {"AWS_SESSION_TOKEN=a\r\nb: c"}, "line break"},
        {"s3://b", {"AWS_REGION=Europe (Paris)"}, "region's name"},
        {"s3://b", {"AWS_REGION=host/"}, "region's name"},
        {"s3://b", {"AWS_ENDPOINT_URL=host:9000"}, "https://HOST"},
        {"s3://b", {"AWS_ENDPOINT_URL=https://me:secret@host"}, "https://HOST"},
    };
    for (size_t i = 0; i < sizeof examples / sizeof *examples; i++) {
        struct bucket bucket = locate(&examples[i]);
        assert_non_null(strstr(bucket.problem ?: "", examples[i].expected));
        bucket_free(&bucket);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(addresses), cmocka_unit_test(mistakes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
