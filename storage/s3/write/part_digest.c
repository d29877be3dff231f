#include "storage/s3/write/part_digest.h"

#include "common/base/buffer.h"
#include "common/base/library.h"

#include <openssl/evp.h>

/* clang-format off */
#define FUNCTIONS(F) \
    F(EVP_MD_CTX_new) F(EVP_MD_CTX_free) F(EVP_md5) F(EVP_DigestInit_ex) F(EVP_DigestUpdate) \
    F(EVP_DigestFinal_ex) F(EVP_EncodeBlock)
/* clang-format on */
SHARED_LIBRARY(libcrypto, "libcrypto.so.3", FUNCTIONS)

static bool check(int result, failure *why)
{
    return result || fail(why, STATUS_SYSTEM,
                          "cannot compute the MD5 that a bucket with Object Lock needs; OpenSSL's "
                          "configuration may forbid it");
}

static bool add_file(EVP_MD_CTX *state, const temp_file *file, failure *why)
{
    buffer *piece = buffer_new(buffer_fit(64 * KIB));
    bool ok = true;
    for (uint64_t done = 0; ok && done < file->size; done += piece->size) {
        piece->size = size_min(piece->capacity, file->size - done);
        ok = temp_file_read(file, piece->data, piece->size, done, why) &&
             check(libcrypto.EVP_DigestUpdate(state, piece->data, piece->size), why);
    }
    buffer_release(piece);
    return ok;
}

bool part_digest_make(span text, const temp_file *file, part_digest *digest, failure *why)
{
    if (!libcrypto_load(why))
        return false;
    EVP_MD_CTX *state = libcrypto.EVP_MD_CTX_new();
    uint8_t sum[EVP_MAX_MD_SIZE];
    unsigned size = 0;
    bool ok = check(state && libcrypto.EVP_DigestInit_ex(state, libcrypto.EVP_md5(), NULL) &&
                        libcrypto.EVP_DigestUpdate(state, text.data, text.size),
                    why) &&
              add_file(state, file, why) && check(libcrypto.EVP_DigestFinal_ex(state, sum, &size), why);
    libcrypto.EVP_MD_CTX_free(state);
    if (ok)
        libcrypto.EVP_EncodeBlock((unsigned char *)digest->text, sum, (int)size);
    return ok;
}
