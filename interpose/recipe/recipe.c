#include "recipe/recipe.h"

static void add_unless_empty(struct buffer *out, uint32_t tag, struct span value)
{
    if (value.size)
        fields_add(out, tag, value);
}

void recipe_write(const struct recipe *recipe, struct buffer *out)
{
    fields_add_number(out, RECIPE_STEP, recipe->step);
    fields_add(out, RECIPE_SOURCE, recipe->source);
    fields_add(out, RECIPE_IL, recipe->il);
    fields_add(out, RECIPE_PTX, recipe->ptx);
    fields_add(out, RECIPE_OPTIONS, recipe->options);
    add_unless_empty(out, RECIPE_CONSTANTS, recipe->constants);
    add_unless_empty(out, RECIPE_HEADERS, recipe->headers);
    add_unless_empty(out, RECIPE_INPUTS, recipe->inputs);
    if (recipe->subset)
        fields_add_number(out, RECIPE_SUBSET, 1);
}

bool recipe_read(struct span fields, struct recipe *recipe)
{
    uint64_t step = fields_number(fields, RECIPE_STEP);
    if (step < STEP_BUILD || step > STEP_LINK)
        return false;
    *recipe = (struct recipe){
        .step = (enum recipe_step)step,
        .source = fields_find(fields, RECIPE_SOURCE),
        .il = fields_find(fields, RECIPE_IL),
        .ptx = fields_find(fields, RECIPE_PTX),
        .options = fields_find(fields, RECIPE_OPTIONS),
        .constants = fields_find(fields, RECIPE_CONSTANTS),
        .headers = fields_find(fields, RECIPE_HEADERS),
        .inputs = fields_find(fields, RECIPE_INPUTS),
        .subset = fields_number(fields, RECIPE_SUBSET),
    };
    return step == STEP_LINK ? recipe->inputs.size
                             : recipe->source.size || recipe->il.size || recipe->ptx.size;
}

bool recipe_makes_executable(const struct recipe *recipe)
{
    return recipe->step != STEP_COMPILE && !span_contains(recipe->options, "-create-library");
}

static bool any_within(const struct recipe *recipe, bool (*test)(const struct recipe *), int depth)
{
    FIELDS_EACH (item, recipe->inputs) {
        struct recipe input;
        if (!depth || !recipe_read(item.value, &input) || any_within(&input, test, depth - 1))
            return true;
    }
    return test(recipe);
}

bool recipe_any_step(const struct recipe *recipe, bool (*test)(const struct recipe *step))
{
    return any_within(recipe, test, RECIPE_MAX_DEPTH);
}

const char *recipe_step_name(uint64_t step)
{
    return step == STEP_LINK ? "link" : step == STEP_COMPILE ? "compile" : "build";
}

void recipe_add_pair(struct buffer *out, uint32_t tag, struct span name, struct span value)
{
    size_t opened = fields_open(out, tag);
    fields_add(out, PAIR_NAME, name);
    fields_add(out, PAIR_VALUE, value);
    fields_close(out, opened);
}

void recipe_add_digest(struct buffer *out, uint32_t tag, struct span name, struct digest digest)
{
    recipe_add_pair(out, tag, name, span_of(&digest, sizeof digest));
}
