/* Where an s3:// URL leads and who asks, from the AWS_* variables alone. */
#pragma once

struct bucket {
    char *folder; /* an HTTP or HTTPS URL, encoded as a signature wants it, and ending in a slash */
    char *region;
    char *key_id;
    char *secret_key;
    char *session_token; /* or NULL */
};

/* Returns NULL, or what is wrong and the fix. Free the bucket either way. */
const char *bucket_locate(struct bucket *bucket, const char *url);
void bucket_free(struct bucket *bucket);
