#include "common/base/shell_word.h"

#include <ctype.h>

shown show_shell_word(span text)
{
    bool is_bare = text.size;
    bytes word = bytes_copy(span_of("'"));
    for (const uint8_t *at = text.data; at < text.data + text.size; at++) {
        is_bare &= isalnum(*at) || *at >= 0x80 || (*at && strchr("_-./,:=+@%", *at));
        bytes_append(&word, *at == '\'' ? span_of("'\\''") : (span){at, 1});
    }
    bytes_append(&word, span_of(is_bare ? "" : "'"));
    shown result = show_path((const char *)word.data + is_bare);
    bytes_free(&word);
    return result;
}
