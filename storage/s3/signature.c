#include "storage/s3/signature.h"

#include "common/base/url.h"

#include <sodium.h>
#include <stdlib.h>

#define ALGORITHM "AWS4-HMAC-SHA256"

typedef struct {
    bytes *pairs; /* each an encoded name, a NUL and an encoded value, so that names sort first */
    size_t count;
} query_pairs;

typedef struct {
    uint8_t bytes[crypto_hash_sha256_BYTES];
} sha256_digest;

static sha256_digest sha256(span text)
{
    sha256_digest digest;
    crypto_hash_sha256(digest.bytes, text.data, text.size);
    return digest;
}

static sha256_digest hmac_sha256(span key, span text)
{
    sha256_digest digest;
    crypto_auth_hmacsha256_state state;
    crypto_auth_hmacsha256_init(&state, key.data, key.size);
    crypto_auth_hmacsha256_update(&state, text.data, text.size);
    crypto_auth_hmacsha256_final(&state, digest.bytes);
    return digest;
}

static void add_pairs(query_pairs *query, const named_value *items)
{
    for (; items && items->name; items++) {
        if (!items->value)
            continue;
        bytes *pair = &APPEND(query->pairs, query->count);
        url_encode(pair, span_of(items->name), "");
        bytes_append(pair, (span){(const uint8_t *)"", 1});
        url_encode(pair, span_of(items->value), "");
    }
}

static int compare_pairs(const void *a, const void *b)
{
    return span_compare(bytes_span(a), bytes_span(b));
}

/* Takes over the pairs. */
static bytes join_pairs(query_pairs query)
{
    if (query.count)
        qsort(query.pairs, query.count, sizeof *query.pairs, compare_pairs);
    bytes text = bytes_copy(span_of(""));
    for (size_t i = 0; i < query.count; i++) {
        const char *name = (const char *)query.pairs[i].data;
        bytes_printf(&text, "%s%s=%s", i ? "&" : "", name, name + strlen(name) + 1);
        bytes_free(&query.pairs[i]);
    }
    free(query.pairs);
    return text;
}

static void append_hex(bytes *to, sha256_digest digest)
{
    for (size_t i = 0; i < sizeof digest.bytes; i++)
        bytes_printf(to, "%02x", digest.bytes[i]);
}

/* The secret key is hashed with each part of the scope in turn. */
static sha256_digest sign(const char *secret_key, const char *scope, span text)
{
    bytes key = {0};
    bytes_printf(&key, "AWS4%s", secret_key);
    for (size_t size; *scope; scope += size + (scope[size] == '/')) {
        size = strcspn(scope, "/");
        sha256_digest next = hmac_sha256(bytes_span(&key), (span){(const uint8_t *)scope, size});
        key.size = 0;
        bytes_append(&key, (span){next.bytes, sizeof next.bytes});
    }
    sha256_digest signature = hmac_sha256(bytes_span(&key), text);
    bytes_free(&key);
    return signature;
}

static void add_header(const char *name, span value, bytes *names, bytes *lines)
{
    bytes_printf(names, "%s%s", names->size ? ";" : "", name);
    bytes_printf(lines, "%s:%.*s\n", name, (int)value.size, (const char *)value.data);
}

/* The host goes among the others, in order. */
static void list_headers(const named_value *header, span host, bytes *names, bytes *lines)
{
    for (; header && header->name && strcmp(header->name, "host") < 0; header++)
        add_header(header->name, span_of(header->value), names, lines);
    add_header("host", host, names, lines);
    for (; header && header->name; header++)
        add_header(header->name, span_of(header->value), names, lines);
}

static bytes signed_query(const aws_settings *settings, const signable *request, query_pairs pairs)
{
    char stamp[sizeof "20130524T000000Z"];
    strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%SZ", gmtime_r(&request->now, &(struct tm){0}));
    const char *host = strchr(request->url, '/') + 2, *path = strchr(host, '/');
    bytes names = {0}, headers = {0}, canonical = {0}, summary = {0};
    list_headers(request->headers, (span){(const uint8_t *)host, (size_t)(path - host)}, &names, &headers);
    char *scope = string_printf("%.8s/%s/s3/aws4_request", stamp, settings->region);
    char *credential = string_printf("%s/%s", settings->key_id, scope);
    char *seconds = string_printf("%u", request->valid_seconds);
    add_pairs(&pairs, (const named_value[]){{"X-Amz-Algorithm", ALGORITHM},
                                            {"X-Amz-Credential", credential},
                                            {"X-Amz-Date", stamp},
                                            {"X-Amz-Expires", seconds},
                                            {"X-Amz-Security-Token", settings->session_token},
                                            {"X-Amz-SignedHeaders", (const char *)names.data},
                                            {0}});
    bytes query = join_pairs(pairs);
    bytes_printf(&canonical, "%s\n%s\n%s\n%s\n%s\nUNSIGNED-PAYLOAD", request->method, path, query.data,
                 headers.data, names.data);
    bytes_printf(&summary, ALGORITHM "\n%s\n%s\n", stamp, scope);
    append_hex(&summary, sha256(bytes_span(&canonical)));
    bytes_printf(&query, "&X-Amz-Signature=");
    append_hex(&query, sign(settings->secret_key, scope, bytes_span(&summary)));
    void *const made[] = {names.data, headers.data, canonical.data, summary.data, scope, credential, seconds};
    for (size_t i = 0; i < COUNT_OF(made); i++)
        free(made[i]);
    return query;
}

char *signature_presign(const aws_settings *settings, const signable *request)
{
    query_pairs pairs = {0};
    add_pairs(&pairs, request->query);
    bytes query = settings->key_id ? signed_query(settings, request, pairs) : join_pairs(pairs);
    char *url = string_printf("%s%s%s", request->url, query.size ? "?" : "", query.data);
    bytes_free(&query);
    return url;
}
