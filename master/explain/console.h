/* Standard error: errors, warnings and the progress line. Any thread may call these. Text from users must
 * have been through show(). */
#pragma once

#include "master/explain/outcome.h"
#include "master/explain/style.h"

typedef enum { VERBOSITY_NORMAL, VERBOSITY_QUIET, VERBOSITY_VERBOSE } verbosity;

/* Call before any thread starts. Errors and warnings also print without it. */
void console_open(verbosity level);
/* Takes the progress line away for good. exit() does so too; call it before ending by a signal. */
void console_close(void);

void console_error(const failure *why);
/* The text has no line end. */
void console_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Prints whole lines as they are. */
void console_print(span lines);

/* Cheap to call often: it draws only on a terminal, and at most ten times a second. */
void console_progress(const progress *now);
/* Call before the first byte of output goes to `fd`. If that may reach the terminal, progress ends. */
void console_before_rows(int fd);

/* From now on warnings are kept for the report, whether or not they are shown. Call it before any thread
 * starts. */
void console_keep_warnings(void);
/* Whether a warning would be shown or kept. */
bool console_takes_warnings(void);
/* Hands over those that were kept, each with a NUL after it. */
bytes console_kept_warnings(void);

bool console_shows_summary(void);
style console_style(void);
