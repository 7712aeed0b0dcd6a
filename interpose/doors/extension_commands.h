/* Handlers for the extension functions that create queues and enqueue commands. */
#pragma once

#include "doors/binding.h"

uintptr_t extension_create_queue(const struct binding *binding, uintptr_t words[BINDING_WORDS]);
uintptr_t extension_create_command_buffer(const struct binding *binding, uintptr_t words[BINDING_WORDS]);
uintptr_t extension_run_command_buffer(const struct binding *binding, uintptr_t words[BINDING_WORDS]);

/* For these, the extension's position is that of the size. */
uintptr_t extension_copy(const struct binding *binding, uintptr_t words[BINDING_WORDS]);
uintptr_t extension_fill(const struct binding *binding, uintptr_t words[BINDING_WORDS]);
uintptr_t extension_migrate(const struct binding *binding, uintptr_t words[BINDING_WORDS]);
uintptr_t extension_allocate(const struct binding *binding, uintptr_t words[BINDING_WORDS]);
uintptr_t extension_free(const struct binding *binding, uintptr_t words[BINDING_WORDS]);
