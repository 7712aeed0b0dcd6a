/* Helpers for the report's JSON document, from which the text, CSV, page and comparison are all made.
 * A path is a key, or keys joined by dots: "device.median_ns". */
#pragma once

#include "tools/common/cli.h"

#define DOCUMENT_FORMAT "clshim-report"
#define DOCUMENT_VERSION 1

/* Which commands have device times. */
enum timing {
    TIMING_NONE,
    TIMING_SAMPLED,
    TIMING_FULL,
};

/* The value of the key "device_timing", and the way back. */
const char *document_timing_name(enum timing timing);
enum timing document_timing(const json_t *report);

/* Rounded, and held within what JSON's integers can be. */
json_t *document_integer(double value);
/* NULL if it is missing or null. */
json_t *document_get(const json_t *object, const char *path);
/* 0 and "" if it is missing. */
double document_number(const json_t *object, const char *path);
const char *document_text(const json_t *object, const char *path);
/* For people; "-" if it is missing. */
struct cli_text document_duration(const json_t *object, const char *path);
struct cli_text document_count(const json_t *object, const char *path);
struct cli_text document_size(const json_t *object, const char *path);

/* For sorting a document's rows. */
static inline int document_larger_first(double left, double right)
{
    return (left < right) - (left > right);
}
