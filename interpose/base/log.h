/* All that the shim ever says. A message is one line, written at once; errno is kept. */
#pragma once

/* Where notes go: "stderr", a path, or NULL for nowhere. The text is kept, not copied. */
void log_start(const char *where);
/* A decision and its reason, if CLSHIM_LOG is set. */
void log_note(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Always on stderr: only for a wrong setting or an unsafe cache folder. */
void log_warning(const char *format, ...) __attribute__((format(printf, 1, 2)));
