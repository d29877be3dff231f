#include "common/base/url.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

static bool has_scheme(const char *path, const char *scheme)
{
    return strncasecmp(path, scheme, strlen(scheme)) == 0;
}

bool url_is_s3(const char *path)
{
    return has_scheme(path, S3_SCHEME);
}

bool url_is_web(const char *path)
{
    return has_scheme(path, "http://") || has_scheme(path, "https://");
}

span url_bucket(const char *name)
{
    const char *bucket = name + strlen(S3_SCHEME);
    return (span){(const uint8_t *)bucket, strcspn(bucket, "/")};
}

const char *url_key(const char *name)
{
    span bucket = url_bucket(name);
    const char *end = (const char *)bucket.data + bucket.size;
    return end + (*end == '/');
}

char *url_public_name(const char *path)
{
    if (!url_is_web(path))
        return string_printf("%s", path);
    const char *host = strchr(path, '/') + 2, *user_end = memrchr(host, '@', strcspn(host, "/?#"));
    const char *rest = user_end ? user_end + 1 : host;
    return string_printf("%.*s%.*s", (int)(host - path), path, (int)strcspn(rest, "?#"), rest);
}

char *url_normalize(const char *url)
{
    if (!url_is_web(url))
        return NULL;
    const char *host = strchr(url, '/') + 2, *rest = host + strcspn(host, "/?#");
    if (rest == host || host + strcspn(host, "@\\% ") < rest)
        return NULL;
    const char *usual_port = has_scheme(url, "https") ? ":443" : ":80";
    size_t size = (size_t)(rest - url), port_size = strlen(usual_port);
    size -= memcmp(rest - port_size, usual_port, port_size) == 0 ? port_size : 0;
    char *normal = string_printf("%.*s%s", (int)size, url, rest);
    for (size_t i = 0; i < size; i++)
        normal[i] = (char)tolower((unsigned char)normal[i]);
    return normal;
}

void url_encode(bytes *to, span text, const char *kept)
{
    bytes_reserve(to, 0);
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        if (byte && byte < 0x80 && (isalnum(byte) || strchr("-._~", byte) || strchr(kept, byte)))
            bytes_append(to, (span){&byte, 1});
        else
            bytes_printf(to, "%%%02X", byte);
    }
}

bytes url_decode(span text, bool plus_is_space)
{
    bytes plain = bytes_copy(span_of(""));
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = plus_is_space && text.data[i] == '+' ? ' ' : text.data[i];
        if (byte == '%' && i + 2 < text.size && isxdigit(text.data[i + 1]) && isxdigit(text.data[i + 2])) {
            const char digits[] = {(char)text.data[i + 1], (char)text.data[i + 2], 0};
            byte = (uint8_t)strtoul(digits, NULL, 16);
            i += 2;
        }
        bytes_append(&plain, (span){&byte, 1});
    }
    return plain;
}
