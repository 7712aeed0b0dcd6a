/* The way in for linked programs and plugins. */
#pragma once

/* Some callers are linked past our exported symbols: those whose references have no versions, and plugins
 * that were opened with RTLD_DEEPBIND. If `library`, a handle or RTLD_NEXT, leads to a loader without layers,
 * this rebinds them. Call it before their code runs. It may leave an error for dlerror. */
void exports_catch_callers(void *library);
