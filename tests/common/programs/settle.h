/* Mesa writes its cache on a thread of the lowest priority, and drops what is unwritten at exit. */
#pragma once

#include "app.h"

#include <glob.h>
#include <unistd.h>

static inline size_t count_busy_threads(void)
{
    glob_t threads;
    size_t busy = 0;
    app_check(glob("/proc/self/task/*/stat", 0, NULL, &threads), "glob");
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        char line[512] = "";
        FILE *file = fopen(threads.gl_pathv[i], "r");
        if (!file)
            continue;
        busy += fgets(line, sizeof line, file) && !strstr(line, ") S ");
        fclose(file);
    }
    globfree(&threads);
    return busy;
}

static inline void settle(void)
{
    while (count_busy_threads() > 1)
        usleep(1000);
}
