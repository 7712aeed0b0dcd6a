/* Where an s3:// URL leads and who asks, from the AWS_* variables alone. */
#pragma once

struct bucket {
    const char *problem; /* what is wrong and the fix; if NULL, the rest is complete */
    char *folder;        /* an HTTP or HTTPS URL, encoded as a signature wants it, and ending in a slash */
    char *region;
    char *key_id;
    char *secret_key;
    char *session_token; /* or NULL */
};

struct bucket bucket_locate(const char *url);
void bucket_free(struct bucket *bucket);
