#include "storage/s3/request.h"

#include "common/base/url.h"
#include "storage/s3/xml.h"

#include <stdlib.h>

/* A URL is signed when its task is handed out, so it need only outlast that task. */
enum { VALID_SECONDS = 24 * 60 * 60, LONGEST_WORD = 64 };

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define EXPORT_KEYS "eval \"$(aws configure export-credentials --format env)\""

bool request_prepare(const char *name, failure *why)
{
    if (url_is_s3(name) && aws_settings_of_process()->problem.status) {
        *why = aws_settings_of_process()->problem;
        return false;
    }
    if (url_is_s3(name) && !url_bucket(name).size)
        return fail(why, STATUS_USAGE, "%s names no bucket; write s3://BUCKET/KEY", show_path(name).text);
    return xml_load(why) && http_load(why);
}

char *request_presign(const char *method, const char *name, const named_value *query,
                      const named_value *headers)
{
    if (!url_is_s3(name))
        return string_printf("%s", name);
    const aws_settings *settings = aws_settings_of_process();
    char *plain = aws_object_url(settings, settings->region, name);
    char *url =
        signature_presign(settings, &(signable){method, plain, query, headers, time(NULL), VALID_SECONDS});
    free(plain);
    return url;
}

/* Takes over the text, and returns it only if it is a plain word. */
static char *word_only(char *text)
{
    if (text && *text && strlen(text) <= LONGEST_WORD && !text[strspn(text, LETTERS_AND_DIGITS ".-")])
        return text;
    free(text);
    return NULL;
}

/* S3 may send an error after it has sent 200. */
static char *error_code(const http_call *call)
{
    span text = bytes_span(&call->text);
    return text.size && memmem(text.data, text.size, "<Error", 6) ? xml_find(text, "/Error/Code") : NULL;
}

bool request_failed_with(const http_call *call, const char *code)
{
    char *found = call->outcome == HTTP_ANSWERED ? error_code(call) : NULL;
    bool is_same = found && strcmp(found, code) == 0;
    free(found);
    return is_same;
}

/* For a request that takes long, the 200 comes first, and the result or an error perhaps minutes later. */
static bool lacks_result(const http_call *call)
{
    if (!call->result_element || call->status != 200)
        return false;
    char *result = xml_find(bytes_span(&call->text), call->result_element);
    bool is_missing = !result;
    free(result);
    return is_missing;
}

static bool is_passing_fault(const http_call *call)
{
    static const char *const codes[] = {"InternalError",  "SlowDown",         "ServiceUnavailable",
                                        "RequestTimeout", "OperationAborted", "BadDigest"};
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (request_failed_with(call, codes[i]))
            return true;
    return lacks_result(call);
}

http_call *request_new(const char *method, const char *name, const named_value *query,
                       const named_value *headers)
{
    http_call *call = http_call_new(method, request_presign(method, name, query, headers));
    call->should_repeat = is_passing_fault;
    for (; headers && headers->name; headers++)
        http_add_header(call, headers->name, headers->value);
    return call;
}

http_call *request_expect(http_call *call, const char *result_element)
{
    call->result_element = result_element;
    call->is_slow = true;
    return call;
}

http_call *request_run(http_call *call)
{
    http_start(call);
    http_wait(call, (patience){0});
    return call;
}

static const char *known_cause(const char *code)
{
    static const struct {
        const char *code, *cause;
    } causes[] = {
        {"NoSuchBucket", "there is no such bucket"},
        {"InvalidBucketName", "that is not a bucket's name"},
        {"NoSuchKey", "there is no such object"},
        {"NoSuchUpload", "its upload was aborted"},
        {"InvalidAccessKeyId",
         "the server does not know the access key; check AWS_ACCESS_KEY_ID and AWS_ENDPOINT_URL"},
        {"SignatureDoesNotMatch", "the secret key is wrong; check AWS_SECRET_ACCESS_KEY"},
        {"ExpiredToken", "the session token has expired; sign in again, then run " EXPORT_KEYS},
        {"TokenRefreshRequired", "the session token has expired; sign in again, then run " EXPORT_KEYS},
        {"InvalidToken", "the session token is not valid; check AWS_SESSION_TOKEN"},
        {"RequestTimeTooSkewed", "the master's clock is far from the server's"},
        {"InvalidObjectState", "the object is archived, and must be restored first"},
    };
    for (size_t i = 0; code && i < COUNT_OF(causes); i++)
        if (strcmp(code, causes[i].code) == 0)
            return causes[i].cause;
    return NULL;
}

static bool text_has(const http_call *call, const char *words)
{
    return call->text.size && memmem(call->text.data, call->text.size, words, strlen(words));
}

bool request_lacked_digest(const http_call *call)
{
    return request_failed_with(call, "InvalidRequest") && text_has(call, "Content-MD5");
}

static bool explain_region(const http_call *call, failure *why)
{
    char *region = word_only(call->region.size ? string_printf("%s", call->region.data)
                                               : xml_find(bytes_span(&call->text), "/Error/Region"));
    if (region)
        fail(why, why->status, "the bucket is in the region %s; set AWS_REGION=%s", region, region);
    else
        fail(why, why->status, "the bucket is in another region; set AWS_REGION");
    free(region);
    return false;
}

/* `why` comes with the status for a refusal. */
static bool explain_answer(const http_call *call, const char *name, const char *code, failure *why)
{
    bool is_s3 = url_is_s3(name), is_signed = strstr(call->url, "X-Amz-Signature=") != NULL;
    if (is_s3 &&
        (call->status == 301 || (call->status == 400 && text_has(call, "region") && text_has(call, "wrong"))))
        return explain_region(call, why);
    if (is_s3 && known_cause(code))
        return fail(why, why->status, "%s", known_cause(code));
    if (call->allowed && request_lacked_digest(call))
        return fail(
            why, why->status,
            "the bucket has Object Lock, and workers cannot sign the checksums that it needs; leave out "
            "--shared-storage, so that the master uploads");
    if (!code && lacks_result(call))
        return fail(why, STATUS_SYSTEM, "the server began the request, and did not finish it");
    if (call->status == 403 && is_s3 && !is_signed)
        return fail(why, why->status,
                    "access is denied, and no keys are set; set AWS_ACCESS_KEY_ID and "
                    "AWS_SECRET_ACCESS_KEY, or run " EXPORT_KEYS);
    if (call->status == 403 && (text_has(call, "has expired") || text_has(call, "not valid yet")))
        return fail(why, why->status, "the URL's signature has expired, or the clock of its signer is wrong");
    if (call->status == 401 || call->status == 403)
        return fail(why, why->status, "access is denied%s", is_s3 ? " to these keys" : "");
    if (call->status == 404)
        return fail(why, why->status, "there is no such object");
    bool is_fault = call->attempts > 1 || call->status >= 500 || call->status / 100 == 2;
    char *attempts = call->attempts > 1 ? string_printf(", in %u attempts", call->attempts) : NULL;
    fail(why, is_fault ? STATUS_SYSTEM : why->status, "the server answered %ld%s%s%s", call->status,
         code ? " " : "", code ? code : "", attempts ? attempts : "");
    free(attempts);
    return false;
}

bool request_check(const http_call *call, request_purpose purpose, const char *name, failure *why)
{
    if (call->outcome == HTTP_CHANGED ||
        (purpose == TO_READ && call->outcome == HTTP_ANSWERED && call->version.size &&
         (call->status == 412 || call->status == 416 || call->status == 404)))
        return fail_file_changed(name, why);
    if (call->outcome == HTTP_FORBIDDEN)
        return fail(why, STATUS_SYSTEM, "%s %s this worker's --data-url", show_path(name).text,
                    call->attempts ? "redirects to a place outside" : "is not under");
    char *code = call->outcome == HTTP_ANSWERED ? error_code(call) : NULL;
    if (http_succeeded(call) && !code && !lacks_result(call))
        return true;
    code = word_only(code);
    why->status = purpose == TO_READ ? STATUS_INPUT : STATUS_SYSTEM;
    if (call->outcome == HTTP_ANSWERED)
        explain_answer(call, name, code, why);
    else
        fail(why, STATUS_SYSTEM, "%s", call->trouble ? call->trouble : "the request was broken off");
    free(code);
    return fail_within(why, "cannot %s %s", purpose == TO_READ ? "read" : "write to", show_path(name).text);
}

bool request_fail_cancelled(failure *why)
{
    return fail(why, STATUS_SYSTEM, "the job was cancelled");
}

bool request_await(const http_call *call, request_purpose purpose, const char *name, patience limit,
                   failure *why)
{
    return http_wait(call, limit) ? request_check(call, purpose, name, why) : request_fail_cancelled(why);
}
