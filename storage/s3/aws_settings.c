#include "storage/s3/aws_settings.h"

#include "common/base/url.h"

#include <ctype.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#define LOWER_CASE_AND_DIGITS "abcdefghijklmnopqrstuvwxyz0123456789"

/* A setting that is indented under "s3 =" has the name "s3.NAME". */
typedef struct {
    char *section, *name, *value;
} entry;

typedef struct {
    entry *entries;
    size_t count;
} profiles;

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static char *trim(char *text)
{
    text += strspn(text, " \t");
    for (size_t size = strlen(text); size && isspace((unsigned char)text[size - 1]);)
        text[--size] = 0;
    return text;
}

/* The credentials file calls a profile [NAME], and the config file [profile NAME] or [default]. */
static char *section_name(char *heading, bool is_config)
{
    heading[strcspn(heading, "]")] = 0;
    heading = trim(heading);
    if (!is_config || strcmp(heading, "default") == 0)
        return string_printf("profile %s", heading);
    int kind = (int)strcspn(heading, " \t");
    char *name = trim(heading + kind), *unquoted = name + strspn(name, "\"'");
    return string_printf("%.*s %.*s", kind, heading, (int)strcspn(unquoted, "\"'"), unquoted);
}

static void read_entries(FILE *file, bool is_config, profiles *all)
{
    char *line = NULL, *section = string_printf("%s", "");
    const char *parent = NULL;
    size_t parent_indent = 0;
    for (size_t capacity = 0; getline(&line, &capacity, file) > 0;) {
        char *start = line + utf8_mark_size(span_of(line)), *text = trim(start);
        char *equals = text + strcspn(text, "=:");
        size_t indent = (size_t)(text - start);
        if (*text == '[') {
            free(section);
            section = section_name(text + 1, is_config);
            parent = NULL;
            APPEND(all->entries, all->count) = (entry){string_printf("%s", section), NULL, NULL};
        } else if (*equals && *text != '#' && *text != ';') {
            *equals = 0;
            bool is_nested = parent && indent > parent_indent;
            entry found = {string_printf("%s", section),
                           string_printf("%s%s%s", is_nested ? parent : "", is_nested ? "." : "", trim(text)),
                           string_printf("%s", trim(equals + 1))};
            APPEND(all->entries, all->count) = found;
            if (!is_nested) {
                parent = *found.value ? NULL : found.name;
                parent_indent = indent;
            }
        }
    }
    free(line);
    free(section);
}

static void read_file(const char *path_variable, const char *usual_name, profiles *all)
{
    const char *given = variable(path_variable), *home = variable("HOME");
    if (!given && !home)
        return;
    char *path = !given                                 ? string_printf("%s/.aws/%s", home, usual_name)
                 : home && strncmp(given, "~/", 2) == 0 ? string_printf("%s%s", home, given + 1)
                                                        : string_printf("%s", given);
    FILE *file = fopen(path, "re");
    free(path);
    if (!file)
        return;
    read_entries(file, strcmp(usual_name, "config") == 0, all);
    fclose(file);
}

/* With no `name`, any entry of the section. */
static const entry *find(const profiles *all, const char *kind, const char *section, const char *name)
{
    char *heading = string_printf("%s %s", kind, section);
    const entry *found = NULL;
    for (size_t i = 0; !found && i < all->count; i++) {
        const entry *each = &all->entries[i];
        if (strcmp(each->section, heading) == 0 &&
            (!name || (each->name && *each->value && strcasecmp(each->name, name) == 0)))
            found = each;
    }
    free(heading);
    return found;
}

static char *choose(const char *from_variable, const entry *from_file)
{
    const char *value = from_variable ? from_variable : from_file ? from_file->value : NULL;
    return value ? string_printf("%s", value) : NULL;
}

static const char *either_variable(const char *first, const char *second)
{
    return variable(first) ? variable(first) : variable(second);
}

static void choose_keys(const profiles *all, const char *profile, aws_settings *settings)
{
    const char *const variables[] = {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"};
    char **const keys[] = {&settings->key_id, &settings->secret_key, &settings->session_token};
    /* The three belong together, so all come from one place. A profile spells them in lower case. */
    bool has_variables = variable(variables[0]) || variable(variables[1]);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        *keys[i] = has_variables ? choose(variable(variables[i]), NULL)
                                 : choose(NULL, find(all, "profile", profile, variables[i]));
    if (!settings->key_id != !settings->secret_key)
        fail(&settings->problem, STATUS_USAGE, "%s has only one of %s and %s; give both",
             has_variables ? "the environment" : "the AWS profile", variables[0], variables[1]);
}

static void choose_endpoint(const profiles *all, const char *profile, aws_settings *settings)
{
    const entry *services = find(all, "profile", profile, "services");
    const entry *own = services ? find(all, "services", services->value, "s3.endpoint_url") : NULL;
    char *given = choose(either_variable("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"),
                         own ? own : find(all, "profile", profile, "endpoint_url"));
    if (!given)
        return;
    for (size_t size = strlen(given); size && given[size - 1] == '/';)
        given[--size] = 0;
    if (strpbrk(given, "?#") || !(settings->endpoint = url_normalize(given)))
        fail(&settings->problem, STATUS_USAGE,
             "AWS_ENDPOINT_URL, or the profile's endpoint_url, must look like https://HOST or "
             "http://HOST:PORT");
    free(given);
}

static void choose_region(const profiles *all, const char *profile, aws_settings *settings)
{
    char *region =
        choose(either_variable("AWS_REGION", "AWS_DEFAULT_REGION"), find(all, "profile", profile, "region"));
    settings->region = region ? region : string_printf("us-east-1");
    /* Amazon's regions become part of a host's name. */
    if (region && !settings->endpoint && region[strspn(region, LOWER_CASE_AND_DIGITS "-")])
        fail(&settings->problem, STATUS_USAGE, "'%s' is not a region; AWS_REGION must look like eu-west-1",
             show(span_of(region)).text);
}

void aws_settings_read(aws_settings *settings)
{
    profiles all = {0};
    read_file("AWS_SHARED_CREDENTIALS_FILE", "credentials", &all);
    read_file("AWS_CONFIG_FILE", "config", &all);
    const char *named = either_variable("AWS_PROFILE", "AWS_DEFAULT_PROFILE"),
               *profile = named ? named : "default";
    *settings = (aws_settings){
        .ca_bundle = choose(variable("AWS_CA_BUNDLE"), find(&all, "profile", profile, "ca_bundle")),
        .addressing_style = choose(NULL, find(&all, "profile", profile, "s3.addressing_style"))};
    choose_keys(&all, profile, settings);
    choose_endpoint(&all, profile, settings);
    choose_region(&all, profile, settings);
    if (named && !find(&all, "profile", profile, NULL))
        fail(&settings->problem, STATUS_USAGE, "AWS_PROFILE is '%s', and ~/.aws has no such profile",
             show(span_of(named)).text);
    for (size_t i = 0; i < all.count; i++) {
        free(all.entries[i].section);
        free(all.entries[i].name);
        free(all.entries[i].value);
    }
    free(all.entries);
}

void aws_settings_free(aws_settings *settings)
{
    char *const texts[] = {settings->key_id,          settings->secret_key, settings->session_token,
                           settings->region,          settings->endpoint,   settings->ca_bundle,
                           settings->addressing_style};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        free(texts[i]);
}

static aws_settings of_process;

static void read_for_process(void)
{
    aws_settings_read(&of_process);
}

const aws_settings *aws_settings_of_process(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_for_process);
    return &of_process;
}

/* A bucket with a dot in its name would not match the wildcard in the host's certificate. */
static bool bucket_goes_in_host(const aws_settings *settings, span bucket)
{
    const char *style = settings->addressing_style ? settings->addressing_style : "auto";
    return strspn((const char *)bucket.data, LOWER_CASE_AND_DIGITS "-") >= bucket.size &&
           (settings->endpoint ? strcmp(style, "virtual") == 0 : strcmp(style, "path") != 0);
}

char *aws_object_url(const aws_settings *settings, const char *region, const char *name)
{
    char *amazon =
        string_printf("https://s3.%s.amazonaws.com%s", region, strncmp(region, "cn-", 3) ? "" : ".cn");
    const char *endpoint = settings->endpoint ? settings->endpoint : amazon,
               *host = strchr(endpoint, '/') + 2;
    span bucket = url_bucket(name);
    bytes url = {0};
    if (bucket_goes_in_host(settings, bucket)) {
        bytes_printf(&url, "%.*s%.*s.%s/", (int)(host - endpoint), endpoint, (int)bucket.size,
                     (const char *)bucket.data, host);
    } else {
        bytes_printf(&url, "%s/", endpoint);
        url_encode(&url, bucket, "");
        bytes_printf(&url, "%s", *url_key(name) ? "/" : "");
    }
    url_encode(&url, span_of(url_key(name)), "/");
    free(amazon);
    return (char *)url.data;
}
