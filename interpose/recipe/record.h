/* The tags of what is stored about a build. The numbers are the format: add to them, and never reuse one.
 * docs/format.md describes those of an entry. */
#pragma once

/* The body of an entry, or of a note in the journal. */
enum record_tag {
    RECORD_MANIFEST = 1,
    RECORD_RECIPE = 2,
    RECORD_DIRECTORY = 3,
    RECORD_CREATED = 4,
    RECORD_BUILD_NS = 5,
    RECORD_ANSWERS = 6,
    RECORD_BINARY = 7,  /* one for each kind of device, in the manifest's order */
    RECORD_NATIVE = 8,  /* likewise */
    RECORD_TRIED = 9,   /* the worker has done all it can: machine code, or else a late binary */
    RECORD_SHAPES = 10, /* there may be several */
    RECORD_EARLY = 11,  /* no longer written or read */
    RECORD_REFUSED = 12,
    RECORD_FILE = 13,       /* a pair, for each file of the driver's own cache */
    RECORD_OWN_FOLDER = 14, /* the program's in that cache, until a binary names it */
    RECORD_SALT = 15,       /* with which the driver finds that folder */
    RECORD_LOST_NS = 16,    /* one for each hit that a binary would have made faster */
    RECORD_APPLICATION = 23,
    /* Only in the journal. */
    RECORD_OUTCOME = 20,
    RECORD_REASON = 21,
    RECORD_DETAIL = 22,
    RECORD_OPTIONS = 24, /* as the application gave them */
};

/* What a job has beside its entry's fields up to the answers, and the application. */
enum job_tag {
    JOB_KIND = 40,
    JOB_DRIVER = 41,      /* the library to build with */
    JOB_ENVIRONMENT = 42, /* see worker_environment_id */
    JOB_PROCESS = 43,     /* the application's ID */
    JOB_DIRECTORY = 44,   /* where it built */
    JOB_HEADER = 45,      /* a pair: a path and its content */
    JOB_UPLOADS = 46,     /* the application had a remote to upload to */
};

enum job_kind {
    JOB_NONE = 0,
    JOB_BINARY = 1, /* build the recipe, and store the entry with the driver's binary */
    JOB_NATIVE = 2, /* add machine code */
};

/* Raised when entries of an earlier release may hold wrong code, so that no build finds them. */
#define RECORD_RULES 2

/* Everything that the result depends on. The key is the digest of these bytes. */
enum manifest_tag {
    MANIFEST_STEP = 1,
    MANIFEST_SOURCE = 2,
    MANIFEST_IL = 3,
    MANIFEST_OPTIONS = 4,
    MANIFEST_CONSTANTS = 5,
    MANIFEST_EMBEDDED = 6, /* a pair */
    MANIFEST_INPUTS = 7,
    MANIFEST_SUBSET = 8,
    MANIFEST_SUB_DEVICE = 9,
    MANIFEST_DEVICE = 10, /* a pair */
    MANIFEST_DRIVER = 11, /* a pair */
    MANIFEST_VARIABLE = 12,
    MANIFEST_FILE = 13,    /* a pair */
    MANIFEST_LOOKUPS = 14, /* see recipe/omissions.h */
    MANIFEST_PTX = 15,
    MANIFEST_DIRECTORY = 16,
    MANIFEST_SAME_FOLDERS = 17,
    MANIFEST_RULES = 19,             /* RECORD_RULES */
    MANIFEST_POSSIBLE_VARIABLE = 20, /* a pair */
};

enum pair_tag {
    PAIR_NAME = 1,
    PAIR_VALUE = 2,
};

enum recipe_tag {
    RECIPE_STEP = 1,
    RECIPE_SOURCE = 2,
    RECIPE_IL = 3,
    RECIPE_OPTIONS = 4,
    RECIPE_CONSTANTS = 5, /* fields whose tags are the constants' ids */
    RECIPE_HEADERS = 6,   /* a list of pairs */
    RECIPE_INPUTS = 7,    /* a list of recipes */
    RECIPE_SUBSET = 8,
    RECIPE_PTX = 9,
};

#define LIST_ITEM 1

enum answers_tag {
    ANSWERS_ANSWER = 1,
    ANSWERS_KERNEL = 2, /* its name, its number of arguments, and its own answers */
    ANSWERS_KERNEL_NAME = 3,
    ANSWERS_ARGUMENT_COUNT = 4,
};
