/* An error is an exit code and a message. Functions that can fail return false or NULL and fill one. */
#pragma once

#include "common/base/bytes.h"

typedef enum { STATUS_OK, STATUS_INPUT, STATUS_USAGE, STATUS_SYSTEM } exit_status;

typedef struct {
    exit_status status;
    char text[2048];
} failure;

/* Both return false. A format may use %m. Text from users goes through show() first. */
bool fail(failure *why, exit_status status, const char *format, ...) __attribute__((format(printf, 3, 4)));
bool fail_within(failure *why, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Ends the process with exit 3, for want of something that it cannot do without. `step` may clean up first.
 */
_Noreturn void process_give_up(const char *format, ...) __attribute__((format(printf, 1, 2)));
void process_before_giving_up(void (*step)(void));

/* Users' text made safe to print: control characters and bytes that are not UTF-8 are escaped. */
typedef struct {
    char text[640];
} shown;

shown show(span text);                  /* a value: shortened to about 60 characters */
shown show_path(const char *path);      /* a name: shortened only if it cannot fit */
void show_append(bytes *to, span text); /* whole */
