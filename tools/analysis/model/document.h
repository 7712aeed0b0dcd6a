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
json_t *document_text_or_null(const char *text);
/* In hexadecimal; null for 0. */
json_t *document_program(uint64_t program);
/* Sorts an array of rows, the largest figure first, and returns it. */
json_t *document_sort(json_t *rows, const char *path);
/* A new array of all kernels' variants, each with its `kernel`: the most device time first. */
json_t *document_variants(const json_t *report);
/* NULL if it is missing or null. */
json_t *document_get(const json_t *object, const char *path);
/* 0 and "" if it is missing. */
double document_number(const json_t *object, const char *path);
const char *document_text(const json_t *object, const char *path);
/* For people; "-" if it is missing. */
struct cli_text document_duration(const json_t *object, const char *path);
struct cli_text document_count(const json_t *object, const char *path);
struct cli_text document_size(const json_t *object, const char *path);
/* "~" for a row whose figures are estimated, else "". */
const char *document_estimate_mark(const json_t *row);

/* These return texts to free. A variant's program and sizes: "program 3f2a, 64x8 items in groups of 8x8". */
char *document_shape(const json_t *variant);
/* "fit.py:41", or with `whole` the path and the function. NULL if nothing is known. */
char *document_place(const json_t *site, bool whole);
/* Of a cause's sites: "between fit.py:41 and fit.py:45". It may be empty. */
char *document_places(const json_t *sites, bool of_user_event);
/* A sentence about a row of `unfinished`, without its full stop. */
char *document_unfinished(const json_t *row);

/* For sorting a document's rows. */
static inline int document_larger_first(double left, double right)
{
    return (left < right) - (left > right);
}
