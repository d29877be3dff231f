#include "storage/s3/bucket_listing.h"

#include "common/base/url.h"
#include "storage/local/folder.h"
#include "storage/s3/xml.h"

#include <stdlib.h>

#define RESULT "/ListBucketResult"
#define LAST_CHARACTER "\xf4\x8f\xbf\xbf"

typedef struct {
    bucket_listing *list;
    bucket_entry next;
    bool is_listing, is_encoded, is_cut;
} page;

char *bucket_name_of(const char *name)
{
    span bucket = url_bucket(name);
    return string_printf("%.*s%.*s", (int)strlen(S3_SCHEME), name, (int)bucket.size,
                         (const char *)bucket.data);
}

static void replace(char **text, char *with)
{
    free(*text);
    *text = with;
}

static void take_element(void *context, const char *path, span text)
{
    page *state = context;
    const char *value = (const char *)text.data;
    if (strcmp(path, RESULT "/Contents/Key") == 0) {
        replace(&state->next.name, string_printf("%s", value));
    } else if (strcmp(path, RESULT "/Contents/ETag") == 0 && text.size) {
        bytes_printf(&state->next.etag, strchr(value, '"') ? "%s" : "\"%s\"", value);
    } else if (strcmp(path, RESULT "/Contents/Size") == 0) {
        state->next.size = strtoull(value, NULL, 10);
    } else if (strcmp(path, RESULT "/Contents") == 0 && state->next.name) {
        APPEND(state->list->entries, state->list->count) = state->next;
        state->next = (bucket_entry){0};
    } else if (strcmp(path, RESULT "/NextContinuationToken") == 0 && text.size) {
        replace(&state->list->token, string_printf("%s", value));
    }
    state->is_encoded |= strcmp(path, RESULT "/EncodingType") == 0 && strcmp(value, "url") == 0;
    state->is_cut |= strcmp(path, RESULT "/IsTruncated") == 0 && strcmp(value, "true") == 0;
    state->is_listing = strcmp(path, RESULT) == 0;
}

static void drop_page(bucket_listing *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->entries[i].name);
        bytes_free(&list->entries[i].etag);
    }
    free(list->entries);
    list->entries = NULL;
    list->count = 0;
}

void bucket_listing_free(bucket_listing *list)
{
    drop_page(list);
    replace(&list->token, NULL);
    replace(&list->start_after, NULL);
}

static bool read_page(bucket_listing *list, const char *bucket, span text)
{
    page state = {.list = list};
    bool is_whole = xml_read(text, take_element, &state) && state.is_listing;
    free(state.next.name);
    bytes_free(&state.next.etag);
    for (size_t i = 0; i < list->count; i++) {
        char **name = &list->entries[i].name;
        if (state.is_encoded)
            replace(name, (char *)url_decode(span_of(*name), true).data);
        replace(name, string_printf("%s/%s", bucket, *name));
        is_whole &= strncmp(*name, list->prefix, strlen(list->prefix)) == 0;
    }
    list->has_ended = !state.is_cut;
    return is_whole && (list->has_ended || list->token);
}

bool bucket_listing_next(bucket_listing *list, request_purpose purpose, patience limit, failure *why)
{
    char *bucket = bucket_name_of(list->prefix);
    /* Without the encoding, XML could not hold a key with a control character. */
    http_call *call = request_new("GET", bucket,
                                  (const named_value[]){{"list-type", "2"},
                                                        {"encoding-type", "url"},
                                                        {"prefix", url_key(list->prefix)},
                                                        {"continuation-token", list->token},
                                                        {"start-after", list->start_after},
                                                        {0}},
                                  NULL);
    bucket_listing_free(list);
    http_start(call);
    bool ok =
        request_await(call, purpose, list->prefix, limit, why) &&
        (read_page(list, bucket, bytes_span(&call->text)) ||
         fail(why, STATUS_SYSTEM, "cannot list %s: the answer is not an S3 listing; check AWS_ENDPOINT_URL",
              show_path(list->prefix).text));
    http_call_free(call);
    free(bucket);
    return ok;
}

void bucket_listing_skip(bucket_listing *list, const char *folder)
{
    char *after = string_printf("%s" LAST_CHARACTER, url_key(folder));
    /* A listing that did not move on would never end. */
    if (list->count && strcmp(after, url_key(list->entries[list->count - 1].name)) <= 0) {
        free(after);
        return;
    }
    replace(&list->token, NULL);
    replace(&list->start_after, after);
}

bool bucket_entry_is_marker(const bucket_entry *entry)
{
    span name = span_of(entry->name);
    return path_ends_with(name, "/") || (!entry->size && path_ends_with(name, "_$folder$"));
}
