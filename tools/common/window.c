#include "tools/common/window.h"

#include "base/clock.h"
#include "tools/common/quantity.h"

enum {
    KEY_FROM = 0x200,
    KEY_TO,
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct window *window = state->input;
    double ns = 0;
    if (key == ARGP_KEY_INIT)
        *window = (struct window){0, INT64_MAX};
    if (key == ARGP_KEY_END && window->from >= window->to)
        argp_error(state, "--from must be before --to");
    if (key != KEY_FROM && key != KEY_TO)
        return ARGP_ERR_UNKNOWN;
    if (!quantity_parse_duration(argument, SECOND, &ns))
        argp_error(state, "'%s' is not a time; write it as 1.5s or 200ms", argument);
    *(key == KEY_FROM ? &window->from : &window->to) = (int64_t)ns;
    return 0;
}

static const struct argp_option options[] = {
    {"from", KEY_FROM, "TIME", 0, "Leave out the calls that end before TIME (1.5s, 200ms)", 0},
    {"to", KEY_TO, "TIME", 0, "Leave out the calls that start after TIME", 0},
    {0},
};

static const struct argp argp = {.options = options, .parser = parse_option};
const struct argp_child window_options[] = {{.argp = &argp}, {0}};
