#include "storage/s3/data_url.h"

#include "common/base/shortage.h"
#include "common/base/url.h"

#include <regex.h>
#include <stdlib.h>

#define AMAZON_HOST "^https://([a-z0-9-]+\\.)?s3\\.([a-z]+-[a-z-]+-[0-9]+)\\.amazonaws\\."

bool data_urls_check(data_urls *allowed, failure *why)
{
    for (size_t i = 0; i < allowed->count; i++) {
        const char *prefix = allowed->prefixes[i];
        char *normal = url_normalize(prefix);
        bool is_good = url_is_s3(prefix) ? url_bucket(prefix).size > 0 : normal && !strpbrk(prefix, "?#");
        free(normal);
        if (!is_good)
            return fail(
                why, STATUS_USAGE,
                "--data-url %s: give s3://BUCKET/PREFIX/ or https://HOST/PREFIX/, with no user or query",
                show_path(prefix).text);
        if (url_is_s3(prefix) && (allowed->settings = aws_settings_of_process())->problem.status) {
            *why = allowed->settings->problem;
            return false;
        }
    }
    return true;
}

/* The URL up to its query, decoded. It has no data if it holds a NUL, or a .. that a server might follow. */
static bytes place_of(const char *url)
{
    char *normal = url_normalize(url);
    if (!normal)
        return (bytes){0};
    bytes place = url_decode((span){(const uint8_t *)normal, strcspn(normal, "?#")}, false);
    free(normal);
    const char *text = (const char *)place.data;
    bool is_plain = strlen(text) == place.size;
    for (const char *dots = text; is_plain && (dots = strstr(dots + 1, "..")) != NULL;)
        is_plain = !strchr("/\\", dots[-1]) || !strchr("/\\;", dots[2]);
    if (!is_plain)
        bytes_free(&place);
    return place;
}

/* A bucket's name is the same in all of Amazon's regions, so the URL may choose the region. */
static char *region_of(const char *place)
{
    regex_t pattern;
    regmatch_t found[3];
    for (unsigned tries = 0; regcomp(&pattern, AMAZON_HOST, REG_EXTENDED); tries++)
        shortage_await(tries);
    bool has_region = regexec(&pattern, place, COUNT_OF(found), found, 0) == 0;
    regfree(&pattern);
    return has_region ? string_printf("%.*s", (int)(found[2].rm_eo - found[2].rm_so), place + found[2].rm_so)
                      : string_printf("us-east-1");
}

static bool is_under(const data_urls *allowed, const char *prefix, span place)
{
    char *region = url_is_s3(prefix) ? region_of((const char *)place.data) : NULL;
    char *url = region ? aws_object_url(allowed->settings, region, prefix) : NULL;
    bytes start = place_of(url ? url : prefix);
    bool is_inside =
        start.size && start.size <= place.size && memcmp(start.data, place.data, start.size) == 0 &&
        (start.data[start.size - 1] == '/' || start.size == place.size || place.data[start.size] == '/');
    bytes_free(&start);
    free(url);
    free(region);
    return is_inside;
}

bool data_urls_allow(const data_urls *allowed, const char *url)
{
    bytes place = place_of(url);
    bool is_allowed = false;
    for (size_t i = 0; place.size && !is_allowed && i < allowed->count; i++)
        is_allowed = is_under(allowed, allowed->prefixes[i], bytes_span(&place));
    bytes_free(&place);
    return is_allowed;
}
