#include "master/explain/console.h"

#include "common/base/thread.h"
#include "master/explain/progress_line.h"
#include "storage/local/file.h"

#include <langinfo.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FIRST_DRAW_MS = 250, REDRAW_MS = 100, DEFAULT_COLUMNS = 100 };

#define MOST_KEPT_BYTES (256 * KIB)
#define ERASE_TO_END "\033[K"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    verbosity level;
    bool is_terminal, takes_escapes;
    bool may_draw, is_drawn;
    bool keeps_warnings;
    bytes kept;
    uint64_t next_draw_ms;
    /* The phase whose rate is being measured. */
    char *phase;
    uint64_t phase_start_ms, last_call_ms, last_bytes;
} console;

static bool locale_is_utf8(void)
{
    locale_t user = newlocale(LC_CTYPE_MASK, "", (locale_t)0);
    if (!user)
        return false;
    bool is_utf8 = strcmp(nl_langinfo_l(CODESET, user), "UTF-8") == 0;
    freelocale(user);
    return is_utf8;
}

static bool uses_color(void)
{
    const char *refusal = getenv("NO_COLOR");
    return console.takes_escapes && !(refusal && *refusal);
}

style console_style(void)
{
    struct winsize size = {0};
    bool is_known = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col;
    return (style){is_known ? size.ws_col : DEFAULT_COLUMNS, uses_color(), locale_is_utf8()};
}

void console_open(verbosity level)
{
    const char *terminal = getenv("TERM");
    console.level = level;
    console.is_terminal = isatty(STDERR_FILENO);
    console.takes_escapes = console.is_terminal && !(terminal && strcmp(terminal, "dumb") == 0);
    console.may_draw = console.takes_escapes && level != VERBOSITY_QUIET;
    console.last_call_ms = clock_ms();
    console.next_draw_ms = console.last_call_ms + FIRST_DRAW_MS;
    if (console.may_draw)
        atexit(console_close);
}

void console_keep_warnings(void)
{
    console.keeps_warnings = true;
}

bool console_takes_warnings(void)
{
    return console.level != VERBOSITY_QUIET || console.keeps_warnings;
}

bytes console_kept_warnings(void)
{
    pthread_mutex_lock(&lock);
    bytes kept = console.kept;
    console.kept = (bytes){0};
    console.keeps_warnings = false;
    pthread_mutex_unlock(&lock);
    return kept;
}

bool console_shows_summary(void)
{
    return console.level == VERBOSITY_VERBOSE || (console.level == VERBOSITY_NORMAL && console.is_terminal);
}

static void erase_progress(void)
{
    if (console.is_drawn)
        file_write(STDERR_FILENO, span_of("\r" ERASE_TO_END));
    console.is_drawn = false;
}

void console_close(void)
{
    pthread_mutex_lock(&lock);
    erase_progress();
    console.may_draw = false;
    free(console.phase);
    console.phase = NULL;
    pthread_mutex_unlock(&lock);
}

void console_before_rows(int fd)
{
    /* What reads a pipe, such as head or less, may well print to this terminal. */
    struct stat about;
    if (isatty(fd) || (fstat(fd, &about) == 0 && (S_ISFIFO(about.st_mode) || S_ISSOCK(about.st_mode))))
        console_close();
}

void console_print(span lines)
{
    pthread_mutex_lock(&lock);
    erase_progress();
    file_write(STDERR_FILENO, lines);
    pthread_mutex_unlock(&lock);
}

static void print_message(color paint, const char *label, const char *text)
{
    bytes line = bytes_copy(span_of("mtjoin: "));
    style_paint(&(style){.color = uses_color()}, paint, label, &line);
    bytes_printf(&line, " %s\n", text);
    console_print(bytes_span(&line));
    bytes_free(&line);
}

void console_error(const failure *why)
{
    print_message(COLOR_RED, "error:", why->text);
}

void console_warn(const char *format, ...)
{
    char text[2 * sizeof(failure)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    pthread_mutex_lock(&lock);
    if (console.keeps_warnings && console.kept.size < MOST_KEPT_BYTES)
        bytes_append(&console.kept, (span){(const uint8_t *)text, strlen(text) + 1});
    pthread_mutex_unlock(&lock);
    if (console.level != VERBOSITY_QUIET)
        print_message(COLOR_YELLOW, "warning:", text);
}

static void follow_phase(const progress *now, uint64_t now_ms)
{
    if (!console.phase || strcmp(console.phase, now->phase) != 0 || now->bytes < console.last_bytes) {
        free(console.phase);
        console.phase = string_printf("%s", now->phase);
        console.phase_start_ms = console.last_call_ms;
    }
    console.last_call_ms = now_ms;
    console.last_bytes = now->bytes;
}

static bool is_in_background(void)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

static void draw_progress(const progress *now, uint64_t now_ms)
{
    console.next_draw_ms = now_ms + REDRAW_MS;
    if (is_in_background())
        return;
    style look = console_style();
    bytes line = bytes_copy(span_of("\r"));
    progress_line(&look, now, (double)(now_ms - console.phase_start_ms) / 1000, &line);
    bytes_append(&line, span_of(ERASE_TO_END));
    file_write(STDERR_FILENO, bytes_span(&line));
    bytes_free(&line);
    console.is_drawn = true;
}

void console_progress(const progress *now)
{
    pthread_mutex_lock(&lock);
    if (console.may_draw) {
        uint64_t now_ms = clock_ms();
        follow_phase(now, now_ms);
        if (now_ms >= console.next_draw_ms)
            draw_progress(now, now_ms);
    }
    pthread_mutex_unlock(&lock);
}
