#include "proto/wire/address.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>

#define DIGITS "0123456789"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-_" DIGITS
#define MAX_LIST_BYTES MIB

enum { MAX_NAME_BYTES = 255 };

/* HOST[:PORT] as the user wrote it. */
typedef struct {
    char host[MAX_NAME_BYTES + 1];
    uint16_t port;
} named_address;

typedef struct {
    worker_address *workers;
    size_t count, names;
} worker_list;

static shown show_host_and_port(const char *host, unsigned port)
{
    shown result;
    (void)snprintf(result.text, sizeof result.text, strchr(host, ':') ? "[%s]:%u" : "%s:%u", host, port);
    return result;
}

shown address_show(const address *where)
{
    return show_host_and_port(where->host, where->port);
}

static bool is_loopback(const address *where)
{
    return strncmp(where->host, "127.", strlen("127.")) == 0 || strcmp(where->host, "::1") == 0;
}

bool address_is_same_kind(const address *a, const address *b)
{
    return !strchr(a->host, ':') == !strchr(b->host, ':') && is_loopback(a) == is_loopback(b);
}

static bool consists_of(const char *text, const char *characters)
{
    return *text && !text[strspn(text, characters)];
}

static bool parse_port(const char *text, unsigned lowest, uint16_t *port, failure *why)
{
    unsigned long number = strtoul(text, NULL, 10);
    *port = (uint16_t)number;
    return (consists_of(text, DIGITS) && number >= lowest && number <= UINT16_MAX) ||
           fail(why, STATUS_USAGE, "the port must be a number from %u to 65535", lowest);
}

static bool is_ipv6(const char *host)
{
    const char *zone = strchr(host, '%');
    char *bare = string_printf("%.*s", (int)strcspn(host, "%"), host);
    bool valid = inet_pton(AF_INET6, bare, &(struct in6_addr){0}) == 1;
    free(bare);
    return valid && (!zone || consists_of(zone + 1, NAME_CHARACTERS));
}

static bool is_name_or_ipv4(const char *host)
{
    /* The resolver would read a port that lacks its host, such as 7437, as the address 0.0.29.13. */
    if (consists_of(host, DIGITS "."))
        return inet_pton(AF_INET, host, &(struct in_addr){0}) == 1;
    return consists_of(host, NAME_CHARACTERS);
}

static bool parse_address(const char *text, bool listening, named_address *named, failure *why)
{
    bool bracketed = *text == '[';
    const char *host = text + bracketed, *host_end = strchrnul(host, bracketed ? ']' : ':');
    const char *rest = host_end + (*host_end == ']');
    if (!bracketed && strchr(text, ':') != strrchr(text, ':'))
        return fail(why, STATUS_USAGE, "write HOST:PORT, with an IPv6 address in brackets, as in [::1]:7437");
    (void)snprintf(named->host, sizeof named->host, "%.*s", (int)(host_end - host), host);
    bool valid = bracketed ? *host_end && is_ipv6(named->host)
                           : is_name_or_ipv4(named->host) || (listening && strcmp(named->host, "*") == 0);
    if (!valid || host_end - host > MAX_NAME_BYTES || (*rest && *rest != ':'))
        return fail(why, STATUS_USAGE,
                    "expected a host's name or address, as in host1, host1:7437 or [::1]:7437");
    named->port = DEFAULT_PORT;
    return !*rest || parse_port(rest + 1, listening ? 0 : 1, &named->port, why);
}

/* Returns how many addresses the host has. The caller frees them. */
static size_t resolve(const named_address *named, address **found)
{
    struct addrinfo *answers;
    size_t count = 0;
    *found = NULL;
    if (getaddrinfo(named->host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &answers) != 0)
        return 0;
    for (const struct addrinfo *answer = answers; answer; answer = answer->ai_next) {
        address where = {.port = named->port};
        bool is_new = getnameinfo(answer->ai_addr, answer->ai_addrlen, where.host, sizeof where.host, NULL, 0,
                                  NI_NUMERICHOST) == 0;
        for (size_t i = 0; is_new && i < count; i++)
            is_new = strcmp((*found)[i].host, where.host) != 0;
        if (is_new)
            APPEND(*found, count) = where;
    }
    freeaddrinfo(answers);
    return count;
}

static bool parse_listening(const char *text, address *where, failure *why)
{
    if (*text == ':' && !strchr(text + 1, ':'))
        return parse_port(text + 1, 0, &where->port, why);
    if (consists_of(text, DIGITS "-"))
        return parse_port(text, 0, &where->port, why);
    named_address named = {0};
    if (!parse_address(text, true, &named, why))
        return false;
    *where = (address){"*", named.port};
    if (strcmp(named.host, "*") == 0)
        return true;
    address *found;
    size_t count = resolve(&named, &found);
    /* Only one can be bound, and IPv4 is the kind that every host has. */
    for (size_t i = 0; i < count; i++)
        if (i == 0 || (strchr(where->host, ':') && !strchr(found[i].host, ':')))
            *where = found[i];
    free(found);
    return count || fail(why, STATUS_SYSTEM, "the name has no address");
}

bool address_for_listening(const char *text, bool loopback_by_default, address *where, failure *why)
{
    *where = loopback_by_default ? (address){"127.0.0.1", DEFAULT_PORT} : (address){"*", DEFAULT_PORT};
    return !text || parse_listening(text, where, why) ||
           fail_within(why, "--listen '%s'", show(span_of(text)).text);
}

static bool is_same_worker(const worker_address *a, const worker_address *b)
{
    if (!a->resolved || !b->resolved)
        return strcasecmp(a->name, b->name) == 0;
    return a->where.port == b->where.port && strcmp(a->where.host, b->where.host) == 0;
}

/* Takes over the worker's name. */
static void add_unless_repeated(worker_list *list, worker_address worker)
{
    for (size_t i = 0; i < list->count; i++) {
        if (is_same_worker(&list->workers[i], &worker)) {
            if (!list->workers[i].alias_group)
                list->workers[i].alias_group = worker.alias_group;
            free(worker.name);
            return;
        }
    }
    APPEND(list->workers, list->count) = worker;
}

static bool add_host(worker_list *list, const char *text, failure *why)
{
    named_address named = {0};
    if (!parse_address(text, false, &named, why))
        return fail_within(why, "'%s'", show(span_of(text)).text);
    shown name = show_host_and_port(named.host, named.port);
    address *found;
    size_t count = resolve(&named, &found), alias_group = count > 1 ? ++list->names : 0;
    if (!count)
        add_unless_repeated(
            list, (worker_address){string_printf("%s", name.text), {.port = named.port}, .resolved = false});
    for (size_t i = 0; i < count; i++) {
        char *full =
            count > 1 ? string_printf("%s (%s)", name.text, found[i].host) : string_printf("%s", name.text);
        add_unless_repeated(list, (worker_address){full, found[i], true, alias_group});
    }
    free(found);
    return list->count <= MAX_WORKERS || fail(why, STATUS_USAGE, "the limit is %d workers", MAX_WORKERS);
}

static bool add_line(worker_list *list, char *line, failure *why)
{
    for (char *item; (item = strsep(&line, ","));) {
        while (isspace((unsigned char)*item))
            item++;
        for (size_t end = strlen(item); end && isspace((unsigned char)item[end - 1]);)
            item[--end] = 0;
        if (*item && !add_host(list, item, why))
            return false;
    }
    return true;
}

/* Cuts up `text`. `path` is the file that it came from, or NULL. */
static bool add_lines(worker_list *list, char *text, const char *path, failure *why)
{
    size_t number = 1;
    for (char *line; (line = strsep(&text, "\n")); number++) {
        if (path)
            *strchrnul(line, '#') = 0;
        if (!add_line(list, line, why))
            return path && fail_within(why, "%s:%zu", show_path(path).text, number);
    }
    return list->count ||
           fail(why, STATUS_USAGE, "%s names no worker", path ? show_path(path).text : "the list");
}

static bool read_list(const char *path, bytes *text, failure *why)
{
    FILE *file = fopen(path, "re");
    if (file)
        bytes_grew(text, fread(bytes_reserve(text, MAX_LIST_BYTES), 1, MAX_LIST_BYTES, file));
    bool ok = file && !ferror(file);
    if (!ok)
        fail(why, STATUS_USAGE, "cannot read %s: %m", show_path(path).text);
    else if (text->size == MAX_LIST_BYTES || memchr(text->data, 0, text->size))
        ok = fail(why, STATUS_USAGE, "%s is not a list of hosts in plain text", show_path(path).text);
    if (file)
        (void)fclose(file);
    return ok;
}

bool address_list_workers(const char *text, worker_address **workers, size_t *count, failure *why)
{
    const char *path = *text == '@' ? text + 1 : NULL;
    bytes lines = path ? (bytes){0} : bytes_copy(span_of(text));
    worker_list list = {0};
    bool ok = (!path || read_list(path, &lines, why)) &&
              add_lines(&list, (char *)lines.data + utf8_mark_size(bytes_span(&lines)), path, why);
    bytes_free(&lines);
    if (!ok)
        address_list_free(list.workers, list.count);
    *workers = ok ? list.workers : NULL;
    *count = ok ? list.count : 0;
    return ok || fail_within(why, "--workers");
}

void address_list_free(worker_address *workers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(workers[i].name);
    free(workers);
}
