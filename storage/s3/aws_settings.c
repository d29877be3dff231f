#include "storage/s3/aws_settings.h"

#include "common/base/url.h"
#include "storage/s3/aws_profiles.h"

#include <pthread.h>
#include <stdlib.h>
#include <strings.h>

#define LOWER_CASE_AND_DIGITS "abcdefghijklmnopqrstuvwxyz0123456789"

/* The profile that is in use. Its settings in the first file come before those in the second. */
typedef struct {
    aws_profiles credentials, config;
    const char *name;
} profile;

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static aws_profiles read_file(const char *path_variable, const char *usual_name)
{
    const char *given = variable(path_variable), *home = variable("HOME");
    char *path = !given ? (home ? string_printf("%s/.aws/%s", home, usual_name) : NULL)
                 : home && strncmp(given, "~/", 2) == 0 ? string_printf("%s%s", home, given + 1)
                                                        : string_printf("%s", given);
    aws_profiles file = aws_profiles_read(path, strcmp(usual_name, "config") == 0);
    free(path);
    return file;
}

static const char *find(const profile *own, const char *name)
{
    const char *found = aws_profiles_find(&own->credentials, "profile", own->name, name);
    return found ? found : aws_profiles_find(&own->config, "profile", own->name, name);
}

static char *choose(const char *from_variable, const char *from_file)
{
    const char *value = from_variable ? from_variable : from_file;
    return value ? string_printf("%s", value) : NULL;
}

static const char *either_variable(const char *first, const char *second)
{
    return variable(first) ? variable(first) : variable(second);
}

static void choose_keys(const profile *own, aws_settings *settings)
{
    const char *const variables[] = {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"};
    char **const keys[] = {&settings->key_id, &settings->secret_key, &settings->session_token};
    /* The three belong together, so all come from one place. A profile spells them in lower case. */
    bool has_variables = variable(variables[0]) || variable(variables[1]);
    const aws_profiles *file = aws_profiles_find(&own->credentials, "profile", own->name, variables[0])
                                   ? &own->credentials
                                   : &own->config;
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        *keys[i] = has_variables ? choose(variable(variables[i]), NULL)
                                 : choose(NULL, aws_profiles_find(file, "profile", own->name, variables[i]));
    if (settings->key_id ? !settings->secret_key : settings->secret_key || find(own, variables[1]))
        fail(&settings->problem, STATUS_USAGE, "%s has only one of %s and %s; give both",
             has_variables ? "the environment" : "the AWS profile", variables[0], variables[1]);
}

static void choose_endpoint(const profile *own, aws_settings *settings)
{
    const char *ignored = variable("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS");
    ignored = ignored ? ignored : find(own, "ignore_configured_endpoint_urls");
    if (ignored && strcasecmp(ignored, "true") == 0)
        return;
    const char *services = find(own, "services");
    const char *for_s3 =
        services ? aws_profiles_find(&own->config, "services", services, "s3.endpoint_url") : NULL;
    char *given = choose(either_variable("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"),
                         for_s3 ? for_s3 : find(own, "endpoint_url"));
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

static void choose_region(const profile *own, aws_settings *settings)
{
    char *region = choose(either_variable("AWS_REGION", "AWS_DEFAULT_REGION"), find(own, "region"));
    settings->region = region ? region : string_printf("us-east-1");
    /* Amazon's regions become part of a host's name. */
    if (region && !settings->endpoint && region[strspn(region, LOWER_CASE_AND_DIGITS "-")])
        fail(&settings->problem, STATUS_USAGE, "'%s' is not a region; AWS_REGION must look like eu-west-1",
             show(span_of(region)).text);
}

void aws_settings_read(aws_settings *settings)
{
    const char *named = either_variable("AWS_PROFILE", "AWS_DEFAULT_PROFILE");
    profile own = {read_file("AWS_SHARED_CREDENTIALS_FILE", "credentials"),
                   read_file("AWS_CONFIG_FILE", "config"), named ? named : "default"};
    *settings = (aws_settings){.ca_bundle = choose(variable("AWS_CA_BUNDLE"), find(&own, "ca_bundle")),
                               .addressing_style = choose(NULL, find(&own, "s3.addressing_style"))};
    choose_keys(&own, settings);
    choose_endpoint(&own, settings);
    choose_region(&own, settings);
    if (named && !find(&own, NULL))
        fail(&settings->problem, STATUS_USAGE, "AWS_PROFILE is '%s', and ~/.aws has no such profile",
             show(span_of(named)).text);
    aws_profiles_free(&own.credentials);
    aws_profiles_free(&own.config);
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
    const char *domain = strncmp(region, "cn-", 3) == 0     ? "com.cn"
                         : strncmp(region, "eusc-", 5) == 0 ? "eu"
                                                            : "com";
    char *amazon = string_printf("https://s3.%s.amazonaws.%s", region, domain);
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
