/* The options --from and --to, which `report` and `timeline` share. */
#pragma once

#include <argp.h>
#include <stdint.h>

/* Nanoseconds from the first event. */
struct window {
    int64_t from;
    int64_t to;
};

/* A command's argp children. The command gives its struct window as `state->child_inputs[0]`. */
extern const struct argp_child window_options[];
