/* A worker's lines on standard error. A thread of their own writes them, so that a reader that has stopped
 * costs lines, and never a job. */
#pragma once

void log_open(void);
/* Adds the line break. Waits a moment for the line to be written, unless the last is still waiting too. */
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));
