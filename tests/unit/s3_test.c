/* Settings, names and prefixes, as text alone: nothing here makes a request. */
#include "common/base/url.h"
#include "storage/local/pattern.h"
#include "storage/s3/data_url.h"
#include "storage/s3/signature.h"
#include "tests/unit/sandbox.h"

static void assert_text(char *made, const char *expected)
{
    assert_string_equal(made, expected);
    free(made);
}

static void put_settings_file(const char *path, const char *text)
{
    mkdir(".aws", 0700);
    FILE *file = fopen(path, "we");
    assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void variables_come_before_the_profile(void **state)
{
    clearenv();
    setenv("HOME", *state, 1);
    put_settings_file(".aws/credentials",
                      "\xef\xbb\xbf[default]\r\nAWS_ACCESS_KEY_ID=a\r\naws_secret_access_key = b=\r\n"
                      "; note\naws_session_token: c\n");
    put_settings_file(".aws/config",
                      "[default]\ns3 =\n  region = nested\n  addressing_style = path\nregion = eu-west-1\n"
                      "endpoint_url = HTTP://LocalHost:80/\n[profile \"my own\"]\nservices = near\n"
                      "[services near]\ns3 =\n  endpoint_url = http://127.0.0.1:9000\n");
    aws_settings read;
    aws_settings_read(&read);
    assert_text(string_printf("%s %s %s %s %s %s", read.key_id, read.secret_key, read.session_token,
                              read.region, read.endpoint, read.addressing_style),
                "a b= c eu-west-1 http://localhost path");
    aws_settings_free(&read);

    setenv("AWS_ACCESS_KEY_ID", "x", 1);
    setenv("AWS_SECRET_ACCESS_KEY", "y", 1);
    setenv("AWS_DEFAULT_REGION", "auto", 1);
    setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:1", 1);
    aws_settings_read(&read);
    assert_text(string_printf("%s %s %s", read.key_id, read.region, read.endpoint),
                "x auto http://127.0.0.1:1");
    assert_null(read.session_token);
    aws_settings_free(&read);

    clearenv();
    setenv("HOME", *state, 1);
    setenv("AWS_PROFILE", "my own", 1);
    aws_settings_read(&read);
    assert_text(string_printf("%s %s", read.region, read.endpoint), "us-east-1 http://127.0.0.1:9000");
    assert_true(!read.key_id && read.problem.status == STATUS_OK);
    aws_settings_free(&read);
}

static void keys_come_from_one_file_and_endpoints_can_be_ignored(void **state)
{
    clearenv();
    setenv("HOME", *state, 1);
    put_settings_file(".aws/credentials", "[default]\naws_access_key_id = a\naws_secret_access_key = b\n");
    put_settings_file(".aws/config", "[default]\naws_access_key_id = x\naws_secret_access_key = y\n"
                                     "aws_session_token = z\nendpoint_url = http://127.0.0.1:1\n"
                                     "ignore_configured_endpoint_urls = True\n");
    aws_settings read;
    aws_settings_read(&read);
    assert_text(string_printf("%s %s", read.key_id, read.secret_key), "a b");
    assert_true(!read.session_token && !read.endpoint);
    aws_settings_free(&read);

    put_settings_file(".aws/credentials", "");
    setenv("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "false", 1);
    aws_settings_read(&read);
    assert_text(string_printf("%s %s %s", read.key_id, read.session_token, read.endpoint),
                "x z http://127.0.0.1:1");
    aws_settings_free(&read);
}

static void a_bucket_is_in_the_host_only_where_that_works(void **state)
{
    (void)state;
    const aws_settings amazon = {0}, other = {.endpoint = "http://127.0.0.1:9000/base"};
    assert_text(aws_object_url(&amazon, "eu-west-1", "s3://lake/a b+c=é/../d"),
                "https://lake.s3.eu-west-1.amazonaws.com/a%20b%2Bc%3D%C3%A9/../d");
    assert_text(aws_object_url(&amazon, "cn-north-1", "s3://lake"),
                "https://lake.s3.cn-north-1.amazonaws.com.cn/");
    assert_text(aws_object_url(&amazon, "eusc-de-east-1", "s3://lake"),
                "https://lake.s3.eusc-de-east-1.amazonaws.eu/");
    assert_text(aws_object_url(&amazon, "us-east-1", "s3://a.b/c"),
                "https://s3.us-east-1.amazonaws.com/a.b/c");
    assert_text(aws_object_url(&amazon, "us-east-1", "s3://a@b/c"),
                "https://s3.us-east-1.amazonaws.com/a%40b/c");
    assert_text(aws_object_url(&other, "us-east-1", "s3://lake/c"), "http://127.0.0.1:9000/base/lake/c");
}

/* The example in the S3 API Reference, "Authenticating Requests: Using Query Parameters". */
static void the_signature_is_that_of_amazons_example(void **state)
{
    (void)state;
    const aws_settings keys = {"AKIAIOSFODNN7EXAMPLE", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY",
                               .region = "us-east-1"};
    char *url = signature_presign(&keys, &(signable){"GET", "https://examplebucket.s3.amazonaws.com/test.txt",
                                                     NULL, NULL, 1369353600, 86400});
    assert_string_equal(strrchr(url, '=') + 1,
                        "aeeed9bbccd4d02ee5c0109b86d86835f995330da4c265957d157751f604d404");
    free(url);
}

static void a_prefix_allows_only_what_is_below_it(void **state)
{
    (void)state;
    const char *const prefixes[] = {"s3://lake/in put", "HTTP://127.0.0.1:80/open/", "http://127.0.0.1:90"};
    const data_urls allowed = {prefixes, COUNT_OF(prefixes), &(aws_settings){0}};
    const char *const inside[] = {"https://lake.s3.eu-west-1.amazonaws.com/in%20put/a?X-Amz-Date=1",
                                  "https://lake.s3.us-gov-west-1.amazonaws.com/in%20put",
                                  "https://lake.s3.eusc-de-east-1.amazonaws.eu/in%20put/a",
                                  "http://127.0.0.1/open/a..b/..c", "http://127.0.0.1:90/a"};
    const char *const outside[] = {"https://lake.s3.eu-west-1.amazonaws.com/in%20puts/a",
                                   "https://lakes.s3.eu-west-1.amazonaws.com/in%20put/a",
                                   "https://lake.s3.eu-west-1.amazonaws.eu/in%20put/a",
                                   "https://lake.s3.s3.amazonaws.com/in%20put/a",
                                   "https://lake.s3.eu-west-1.amazonaws.com.example/in%20put/a",
                                   "http://lake.s3.eu-west-1.amazonaws.com/in%20put/a",
                                   "s3://lake/in put/a",
                                   "http://127.0.0.1/open/../a",
                                   "http://127.0.0.1/open/%2e%2E/a",
                                   "http://127.0.0.1/open/a%2f..%2f..%2fb",
                                   "http://127.0.0.1/open/..",
                                   "http://127.0.0.1/open/%00",
                                   "http://127.0.0.1/shut?/open/",
                                   "http://127.0.0.1:900/a",
                                   "http://127.0.0.1:90@127.0.0.2/a",
                                   "file:///open/a",
                                   ""};
    for (size_t i = 0; i < COUNT_OF(inside); i++)
        assert_true(data_urls_allow(&allowed, inside[i]));
    for (size_t i = 0; i < COUNT_OF(outside); i++)
        assert_false(data_urls_allow(&allowed, outside[i]));
}

static void messages_show_no_password_or_query(void **state)
{
    (void)state;
    assert_string_equal(show_path("https://me:word@127.0.0.1/a@b.csv?token=1#x").text,
                        "https://127.0.0.1/a@b.csv");
    assert_string_equal(show_path("s3://lake/a?.csv").text, "s3://lake/a?.csv");
}

static void a_listing_skips_only_folders_that_can_hold_no_match(void **state)
{
    (void)state;
    assert_text(pattern_fixed_start("s3://lake/a\\*b/c?d"), "s3://lake/a*b/c");
    assert_true(pattern_matches("t/*/x/*.csv", "t/a/", true) && pattern_matches("t/**/x", "t/a/b/c/", true));
    assert_false(pattern_matches("t/*/x/*.csv", "t/a/y/", true) || pattern_matches("t/**/x", "t/_a/", true));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SANDBOXED(variables_come_before_the_profile),
        SANDBOXED(keys_come_from_one_file_and_endpoints_can_be_ignored),
        cmocka_unit_test(a_bucket_is_in_the_host_only_where_that_works),
        cmocka_unit_test(the_signature_is_that_of_amazons_example),
        cmocka_unit_test(a_prefix_allows_only_what_is_below_it),
        cmocka_unit_test(messages_show_no_password_or_query),
        cmocka_unit_test(a_listing_skips_only_folders_that_can_hold_no_match),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
