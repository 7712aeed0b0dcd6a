/* Which entries the server still lacks, and which it is known to have. Each fact is an empty file in the
 * cache folder, so it outlives the process. Another server or secret has its own files.
 *
 * Without outbox_is_on, the other functions write nothing and find nothing. */
#pragma once

#include "base/digest.h"

/* Whether there is a server to upload to, and a cache folder that may be written. */
bool outbox_is_on(void);

void outbox_add(struct digest key);
void outbox_remove(struct digest key);
/* Appends the keys that wait, each as a struct digest. */
void outbox_list(struct buffer *keys);
size_t outbox_count(void);

/* Takes the key out of the outbox, and notes that the server has its entry. */
void outbox_note_sent(struct digest key);
/* The note holds for a day, because servers lose entries. */
bool outbox_was_sent(struct digest key);

/* Each failed retry doubles the pause before the next, for all processes, and a success ends it. */
void outbox_note_retry(bool succeeded);
bool outbox_is_paused(void);

/* Stands for the server and the secret. */
struct digest outbox_id(void);
