/* What the application asked for: enough to build it again, on any device. */
#pragma once

#include "recipe/record.h"
#include "store/fields.h"

#define RECIPE_MAX_DEPTH 16

enum recipe_step {
    STEP_BUILD = 1,
    STEP_COMPILE = 2,
    STEP_LINK = 3,
};

/* All borrowed. The lists are encoded as recipe/record.h says. */
struct recipe {
    enum recipe_step step;
    struct span source;
    struct span il;
    struct span ptx;     /* a binary that NVIDIA's driver has still to compile */
    struct span options; /* absent for NULL, which some drivers tell from "" */
    struct span constants;
    struct span headers;
    struct span inputs;
    bool subset; /* it was built for only some of the program's devices */
};

void recipe_write(const struct recipe *recipe, struct buffer *out);
/* False if the bytes are no recipe. */
bool recipe_read(struct span fields, struct recipe *recipe);
/* False for a compiled object or a library. */
bool recipe_makes_executable(const struct recipe *recipe);
/* Whether the test holds for the recipe or for one of its inputs, at any depth. Also true if an input cannot
 * be read. */
bool recipe_any_step(const struct recipe *recipe, bool (*test)(const struct recipe *step));
/* "build", "compile" or "link". */
const char *recipe_step_name(uint64_t step);

void recipe_add_pair(struct buffer *out, uint32_t tag, struct span name, struct span value);
void recipe_add_digest(struct buffer *out, uint32_t tag, struct span name, struct digest digest);
