#define CURL_DISABLE_DEPRECATION /* Ubuntu 22.04 lacks what replaces CURLOPT_PROTOCOLS */
#include "storage/s3/http_transfer.h"

#include "common/base/shortage.h"
#include "common/base/thread.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#define FUNCTIONS(F)                                                                                         \
    F(curl_easy_init)                                                                                        \
    F(curl_easy_cleanup)                                                                                     \
    F(curl_easy_setopt)                                                                                      \
    F(curl_easy_getinfo) F(curl_easy_strerror) F(curl_slist_append) F(curl_slist_free_all)
SHARED_LIBRARY(curl, "libcurl.so.4", FUNCTIONS)

#define SET(option, value) (curl.curl_easy_setopt)(self->handle, CURLOPT_##option, value)
#define GET(item, to) (curl.curl_easy_getinfo)(self->handle, CURLINFO_##item, to)
#define MOST_HEADER_BYTES (256 * KIB)
#define MOST_TEXT_BYTES (8 * MIB)
#define MOST_BUFFER_BYTES (256 * KIB)

/* The waits double, and come to about five seconds. So does the time that an attempt may stall for. */
enum {
    MOST_FAILURES = 9,
    MOST_HURRIED_FAILURES = 5,
    FIRST_BACKOFF_MS = 25,
    MOST_STALLS = 3,
    MOST_REDIRECTS = 10
};
enum { USUAL_STALL_MS = 10 * 1000, SLOW_CALL_FACTOR = 6 };

static uint64_t stall_ms(const http_transfer *self)
{
    const char *given = getenv("MTJOIN_HTTP_TIMEOUT");
    double seconds = given ? strtod(given, NULL) : 0;
    uint64_t first_ms = seconds > 0 && seconds < 1e6 ? (uint64_t)(seconds * 1e3) : USUAL_STALL_MS;
    return (self->call->is_slow ? SLOW_CALL_FACTOR * first_ms : first_ms) << self->stalls;
}

static const char *header(const http_transfer *self, const char *name)
{
    size_t length = strlen(name);
    const char *lines = (const char *)self->answered.data;
    for (size_t at = 0; at < self->answered.size; at += strlen(lines + at) + 1)
        if (strncasecmp(lines + at, name, length) == 0 && lines[at + length] == ':')
            return lines + at + length + 1 + strspn(lines + at + length + 1, " \t");
    return "";
}

static void keep_header(const http_transfer *self, const char *name, bytes *to)
{
    to->size = 0;
    bytes_append(to, span_of(header(self, name)));
}

/* A listing and a header may quote one ETag differently. */
static span bare_version(const char *version)
{
    version += strncmp(version, "W/", 2) == 0 ? 2 : 0;
    version += *version == '"';
    return (span){(const uint8_t *)version, strcspn(version, "\"")};
}

static bool agrees_on_object(http_transfer *self, uint64_t total_bytes)
{
    http_call *call = self->call;
    const char *known = call->version.size ? (const char *)call->version.data : "";
    bool is_tag = *known ? strchr(known, '"') != NULL : call->etag.size > 0;
    const char *version = is_tag ? (const char *)call->etag.data : header(self, "Last-Modified");
    if (*known && *version && !span_equal(bare_version(known), bare_version(version)))
        return false;
    if (!*known && *version)
        bytes_printf(&call->version, is_tag && !strchr(version, '"') ? "\"%s\"" : "%s", version);
    if (call->total_bytes == UNKNOWN_SIZE)
        call->total_bytes = total_bytes;
    return total_bytes == UNKNOWN_SIZE || total_bytes == call->total_bytes;
}

/* Whether a 206 is the range that was asked for, of an object whose size it gives. */
static bool read_content_range(const http_transfer *self, uint64_t *total_bytes)
{
    const char *text = header(self, "Content-Range"), *slash = strchr(text, '/');
    if (strncasecmp(text, "bytes ", 6) != 0 || !slash || slash[1] == '*')
        return false;
    *total_bytes = strtoull(slash + 1, NULL, 10);
    return strtoull(text + 6, NULL, 10) == self->call->offset + self->call->received_bytes;
}

/* libcurl takes an answer that is cut among its headers for a whole one with no body. */
static size_t note_header(const char *line, size_t one, size_t size, void *context)
{
    http_transfer *self = context;
    if (size >= 5 && memcmp(line, "HTTP/", 5) == 0) { /* a proxy's answer, or a 1xx, may have come before */
        self->has_whole_headers = false;
        self->answered.size = 0;
    } else if (size && (*line == '\r' || *line == '\n')) {
        self->has_whole_headers = true;
    }
    span text = {(const uint8_t *)line, size};
    while (text.size && text.data[text.size - 1] <= ' ')
        text.size--;
    bytes_append(&self->answered, text);
    bytes_append(&self->answered, (span){(const uint8_t *)"", 1});
    return self->answered.size <= MOST_HEADER_BYTES ? one * size : 0;
}

static void judge_headers(http_transfer *self)
{
    http_call *call = self->call;
    self->has_judged_headers = true;
    GET(RESPONSE_CODE, &call->status);
    keep_header(self, "ETag", &call->etag);
    keep_header(self, "x-amz-bucket-region", &call->region);
    keep_header(self, UPLOAD_MARK_HEADER, &call->mark);
    self->takes_object = (call->memory || call->file) && call->status / 100 == 2;
    if (!self->takes_object)
        return;
    /* Such as 202, for "ask again later": its body is not the object. */
    if (call->status != 200 && call->status != 203 && (call->status != 206 || !call->size)) {
        call->outcome = HTTP_FAILED;
        call->trouble =
            string_printf("the server answered %ld, and did not send the whole file", call->status);
        return;
    }
    curl_off_t length = -1;
    GET(CONTENT_LENGTH_DOWNLOAD_T, &length);
    uint64_t total_bytes = length < 0 ? UNKNOWN_SIZE : (uint64_t)length;
    bool is_as_asked = !call->size || (call->status == 206 ? read_content_range(self, &total_bytes)
                                                           : !call->offset && total_bytes <= call->size);
    if (call->status != 206) {
        self->received_before = call->received_bytes = 0;
        if (call->file)
            temp_file_close(call->file);
    }
    if (!is_as_asked)
        call->outcome = HTTP_RANGE_IGNORED;
    else if (!agrees_on_object(self, total_bytes))
        call->outcome = HTTP_CHANGED;
}

static bool store(http_transfer *self, span data)
{
    http_call *call = self->call;
    if (!self->takes_object) {
        bytes_append(&call->text, data);
        return call->text.size <= MOST_TEXT_BYTES;
    }
    failure why;
    if (call->size && data.size > call->size - call->received_bytes) {
        call->outcome = HTTP_RANGE_IGNORED;
    } else if (call->memory) {
        memcpy(call->memory + call->received_bytes, data.data, data.size);
    } else if (!temp_file_append(call->file, data, &why)) {
        call->trouble = string_printf("%s", why.text);
        call->outcome = HTTP_FAILED;
    }
    call->received_bytes += data.size;
    return call->outcome == HTTP_ANSWERED;
}

static size_t receive(const char *data, size_t one, size_t size, void *context)
{
    http_transfer *self = context;
    if (!self->has_judged_headers)
        judge_headers(self);
    return self->call->outcome == HTTP_ANSWERED && store(self, (span){(const uint8_t *)data, size})
               ? one * size
               : 0;
}

static uint64_t body_size(const http_call *call)
{
    return call->body_file ? call->body_file->size : call->body.size;
}

static size_t send_body(char *to, size_t one, size_t room, void *context)
{
    http_transfer *self = context;
    const http_call *call = self->call;
    size_t size = size_min(one * room, body_size(call) - self->sent_bytes);
    if (size && !call->body_file)
        memcpy(to, call->body.data + self->sent_bytes, size);
    else if (size && !temp_file_read(call->body_file, to, size, self->sent_bytes, &(failure){0}))
        return CURL_READFUNC_ABORT;
    self->sent_bytes += size;
    return size;
}

/* libcurl sends a body again if a reused connection proves to be closed. */
static int rewind_body(void *context, curl_off_t offset, int origin)
{
    ((http_transfer *)context)->sent_bytes = (uint64_t)offset;
    return origin == SEEK_SET ? CURL_SEEKFUNC_OK : CURL_SEEKFUNC_CANTSEEK;
}

static int note_progress(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                         curl_off_t sent)
{
    (void)to_get;
    (void)to_send;
    http_transfer *self = context;
    if (got + sent != self->moved_bytes)
        self->due_ms = clock_ms() + stall_ms(self);
    self->moved_bytes = got + sent;
    return 0;
}

static int count_sending(void *context, const char *ip, const char *own_ip, int port, int own_port)
{
    (void)ip, (void)own_ip, (void)port, (void)own_port;
    ((http_call *)context)->sendings++;
    return CURL_PREREQFUNC_OK;
}

static void add_header(http_transfer *self, const char *line)
{
    struct curl_slist *longer;
    for (unsigned tries = 0; !(longer = curl.curl_slist_append(self->headers, line)); tries++)
        shortage_await(tries);
    self->headers = longer;
}

static void set_headers(http_transfer *self)
{
    const http_call *call = self->call;
    const char *lines = (const char *)call->headers.data;
    for (size_t at = 0; at < call->headers.size; at += strlen(lines + at) + 1)
        add_header(self, lines + at);
    add_header(self, "Expect:"); /* it would cost a round trip */
    char *range = string_printf("Range: bytes=%" PRIu64 "-%" PRIu64, call->offset + call->received_bytes,
                                call->offset + call->size - 1);
    if (call->size)
        add_header(self, range);
    free(range);
    /* A weak ETag never matches, and a redirect's own is another. The answer's is compared in any case. */
    if (call->version.size && call->version.data[0] == '"' &&
        !strpbrk((const char *)call->version.data, "\r\n")) {
        char *condition = string_printf("If-Match: %s", call->version.data);
        add_header(self, condition);
        free(condition);
    }
    SET(HTTPHEADER, self->headers);
}

static void set_method(http_transfer *self)
{
    const http_call *call = self->call;
    SET(CUSTOMREQUEST, call->method);
    SET(NOBODY, (long)(strcmp(call->method, "HEAD") == 0));
    if (strcmp(call->method, "PUT") != 0 && strcmp(call->method, "POST") != 0)
        return;
    SET(UPLOAD, 1L);
    SET(INFILESIZE_LARGE, (curl_off_t)body_size(call));
    SET(UPLOAD_BUFFERSIZE, (long)size_min(body_size(call), MOST_BUFFER_BYTES));
    SET(READFUNCTION, send_body);
    SET(READDATA, self);
    SET(SEEKFUNCTION, rewind_body);
    SET(SEEKDATA, self);
}

static bool end_in_trouble(http_call *call, const char *text)
{
    call->outcome = HTTP_FAILED;
    call->trouble = call->attempts > 1 ? string_printf("%s, in %u attempts", text, call->attempts)
                                       : string_printf("%s", text);
    return false;
}

bool transfer_begin(http_transfer *self)
{
    http_call *call = self->call;
    if (call->allowed && !data_urls_allow(call->allowed, call->url)) {
        call->outcome = HTTP_FORBIDDEN;
        return false;
    }
    if (!curl_load(&(failure){0}) || !(self->handle = curl.curl_easy_init()))
        return end_in_trouble(call, OUT_OF_MEMORY_TEXT);
    self->has_whole_headers = self->has_judged_headers = self->takes_object = false;
    self->sent_bytes = call->text.size = 0;
    self->moved_bytes = call->status = 0;
    self->received_before = call->received_bytes;
    self->due_ms = clock_ms() + stall_ms(self);
    SET(URL, call->url);
    SET(PRIVATE, self);
    SET(PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
    SET(PATH_AS_IS, 1L);                            /* dots in a key are text */
    SET(HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1); /* a connection for each call, and so more bandwidth */
    SET(NOSIGNAL, 1L);
    SET(USERAGENT, "mtjoin/" MTJOIN_VERSION);
    SET(CAPATH, NULL); /* with a folder too, libcurl would parse the bundle again for each connection */
    if (aws_settings_of_process()->ca_bundle)
        SET(CAINFO, aws_settings_of_process()->ca_bundle);
    SET(BUFFERSIZE, (long)size_clamp(call->file ? SIZE_MAX : call->size / 8, 16 * KIB, MOST_BUFFER_BYTES));
    SET(HEADERFUNCTION, note_header);
    SET(HEADERDATA, self);
    SET(WRITEFUNCTION, receive);
    SET(WRITEDATA, self);
    SET(NOPROGRESS, 0L);
    SET(XFERINFOFUNCTION, note_progress);
    SET(XFERINFODATA, self);
    SET(PREREQFUNCTION, count_sending);
    SET(PREREQDATA, call);
    set_method(self);
    set_headers(self);
    return true;
}

static bool back_off(http_transfer *self)
{
    /* A range that grew will end, however often it breaks. */
    if (self->call->status == 206 && self->call->received_bytes > self->received_before)
        self->failures = self->stalls = 0;
    uint64_t wait_ms = (uint64_t)FIRST_BACKOFF_MS << self->failures;
    self->due_ms = clock_ms() + wait_ms / 2 + random_number() % (wait_ms / 2);
    bool is_hurried = self->call->is_hurried;
    return ++self->failures < (is_hurried ? MOST_HURRIED_FAILURES : MOST_FAILURES) &&
           self->stalls < (is_hurried ? 1 : MOST_STALLS);
}

static bool judge_break(http_transfer *self, CURLcode result)
{
    switch (result) {
    case CURLE_PEER_FAILED_VERIFICATION:
        return end_in_trouble(self->call, "the server's certificate is not trusted, or is for another name; "
                                          "AWS_CA_BUNDLE may name a file of certificates to trust");
    case CURLE_SSL_CACERT_BADFILE:
        return end_in_trouble(self->call,
                              aws_settings_of_process()->ca_bundle
                                  ? "the file that AWS_CA_BUNDLE names is missing, or holds no certificate"
                                  : "this machine has no certificates to trust; install ca-certificates");
    case CURLE_URL_MALFORMAT:
    case CURLE_UNSUPPORTED_PROTOCOL:
        return end_in_trouble(
            self->call, "the URL is malformed, or the server does not speak HTTP; write a space as %20");
    case CURLE_WRITE_ERROR:
        return end_in_trouble(self->call, "the server's answer is too long");
    case CURLE_OPERATION_TIMEDOUT:
        self->stalls++;
        return back_off(self) ||
               end_in_trouble(self->call, "the server stalled for longer than MTJOIN_HTTP_TIMEOUT");
    default:
        return back_off(self) || end_in_trouble(self->call, curl.curl_easy_strerror(result));
    }
}

static bool follow_redirect(http_transfer *self, const char *target)
{
    http_call *call = self->call;
    if (++self->redirects > MOST_REDIRECTS)
        return end_in_trouble(call, "the server redirects without end");
    if (strncasecmp(call->url, "https:", 6) == 0 && strncasecmp(target, "https:", 6) != 0)
        return end_in_trouble(call, "the server redirects from https:// to a place that is not encrypted");
    free(call->url);
    call->url = string_printf("%s", target);
    self->due_ms = 0;
    return true;
}

static bool judge_answer(http_transfer *self)
{
    http_call *call = self->call;
    const char *target = NULL;
    GET(REDIRECT_URL, &target);
    if (target && call->status / 100 == 3 && (call->memory || call->file))
        return follow_redirect(self, target);
    if (self->takes_object && !call->size && !agrees_on_object(self, call->received_bytes))
        call->outcome = HTTP_CHANGED;
    if (self->takes_object && call->size &&
        call->received_bytes <
            size_min(call->size, call->total_bytes - size_min(call->offset, call->total_bytes)))
        return judge_break(self, CURLE_PARTIAL_FILE);
    bool is_passing =
        call->status == 408 || call->status == 429 || (call->status >= 500 && call->status != 501);
    return (is_passing || (!self->takes_object && call->should_repeat && call->should_repeat(call))) &&
           back_off(self);
}

bool transfer_end(http_transfer *self, CURLcode result)
{
    http_call *call = self->call;
    call->attempts++;
    if (result == CURLE_OK && !self->has_whole_headers)
        result = CURLE_PARTIAL_FILE;
    if (result == CURLE_OK && !self->has_judged_headers)
        judge_headers(self);
    /* A break after the range's last byte loses nothing. */
    if (self->takes_object && call->size && call->received_bytes == call->size)
        result = CURLE_OK;
    bool goes_on = call->outcome == HTTP_ANSWERED &&
                   (result == CURLE_OK ? judge_answer(self) : judge_break(self, result));
    curl.curl_easy_cleanup(self->handle);
    curl.curl_slist_free_all(self->headers);
    bytes_free(&self->answered);
    self->handle = NULL;
    self->headers = NULL;
    return goes_on;
}
