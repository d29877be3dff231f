/* The file is one line: "mtjoin-secret-1:" and the key in hex. White space means nothing anywhere in it, so
 * that it survives being pasted. No message ever shows what the file holds. */
#include "proto/link/secret.h"

#include "storage/local/file.h"
#include "storage/local/folder.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define ANY_FORMAT "mtjoin-secret-"
#define THIS_FORMAT ANY_FORMAT "1:"
#define DERIVATION_CONTEXT "mtjoin-1"

enum {
    PREFIX_BYTES = sizeof THIS_FORMAT - 1,
    HEX_BYTES = 2 * sizeof(secret),
    LINE_BYTES = PREFIX_BYTES + HEX_BYTES,
    MAX_FILE_BYTES = 1024,
    LINK_KEY_NUMBER = 3, /* version 0.1 made other keys from 1 and 2 */
};

char *secret_path(const char *given, failure *why)
{
    const char *named = getenv("MTJOIN_SECRET_FILE"), *config = getenv("XDG_CONFIG_HOME");
    const char *home = getenv("HOME");
    if (given || (named && *named))
        return string_printf("%s", given ? given : named);
    if (config && *config == '/') /* XDG says to ignore a relative one */
        return string_printf("%s/mtjoin/secret", config);
    if (home && *home)
        return string_printf("%s/.config/mtjoin/secret", home);
    fail(why, STATUS_SYSTEM,
         "there is nowhere to look for the secret, as HOME is not set; give --secret-file");
    return NULL;
}

static bool parse_secret(char *text, size_t size, secret *key, failure *why)
{
    size_t kept = 0;
    for (size_t i = utf8_mark_size((span){(const uint8_t *)text, size}); i < size; i++)
        if (!isspace((unsigned char)text[i]))
            text[kept++] = text[i];
    text[kept] = 0;
    const char *cause = NULL;
    if (strncmp(text, ANY_FORMAT, strlen(ANY_FORMAT)) != 0)
        cause = kept ? "it does not start with " THIS_FORMAT : "it is empty";
    else if (strncmp(text, THIS_FORMAT, PREFIX_BYTES) != 0)
        cause = "its format is not one that this version of mtjoin knows";
    else if (size == MAX_FILE_BYTES || kept != LINE_BYTES ||
             sodium_hex2bin(key->key, sizeof key->key, text + PREFIX_BYTES, HEX_BYTES, NULL, NULL, NULL) != 0)
        cause = "it must have exactly 64 hex digits after the colon";
    return !cause ||
           fail(why, STATUS_SYSTEM,
                "%s; copy the file from a worker, or remove it and run mtjoin-worker --new-secret", cause);
}

bool secret_read(const char *path, secret *key, failure *why)
{
    if (sodium_init() < 0)
        return fail(why, STATUS_SYSTEM, "cannot start libsodium");
    char text[MAX_FILE_BYTES + 1];
    FILE *file = fopen(path, "re");
    if (file)
        (void)setvbuf(file, NULL, _IONBF, 0); /* a buffer would go back to malloc() with the secret in it */
    size_t size = file ? fread(text, 1, MAX_FILE_BYTES, file) : 0;
    bool ok = file && !ferror(file);
    if (!ok)
        fail(why, STATUS_SYSTEM,
             "cannot read the secret %s: %m; copy it from a worker, or give --secret-file",
             show_path(path).text);
    else if (!(ok = parse_secret(text, size, key, why)))
        fail_within(why, "the secret %s is not valid", show_path(path).text);
    if (file)
        (void)fclose(file);
    sodium_memzero(text, sizeof text);
    return ok;
}

static bool write_new_secret(int fd)
{
    secret fresh;
    char line[LINE_BYTES + 1] = THIS_FORMAT;
    randombytes_buf(fresh.key, sizeof fresh.key);
    sodium_bin2hex(line + PREFIX_BYTES, HEX_BYTES + 1, fresh.key, sizeof fresh.key);
    line[LINE_BYTES] = '\n';
    /* Nothing ever replaces the file, so a crash must not leave an empty one. */
    bool ok = file_write(fd, (span){(const uint8_t *)line, sizeof line}) && fsync(fd) == 0;
    sodium_memzero(line, sizeof line);
    sodium_memzero(&fresh, sizeof fresh);
    return ok;
}

bool secret_create(const char *path, bool *created, failure *why)
{
    *created = false;
    if (lstat(path, &(struct stat){0}) == 0)
        return true;
    char *folder = folder_of(path), *draft = string_printf("%s/.secret-XXXXXX", folder);
    made_folders made = {0};
    int fd = sodium_init() >= 0 && folder_make(folder, 0700, &made) ? mkostemp(draft, O_CLOEXEC) : -1;
    bool written = fd >= 0 && write_new_secret(fd);
    /* Unlike rename(), link() lets only the first of several processes win. */
    *created = written && link(draft, path) == 0;
    bool ok =
        *created || (written && errno == EEXIST) ||
        fail(why, STATUS_SYSTEM, "cannot make the secret %s: %m; see --secret-file", show_path(path).text);
    if (fd >= 0) {
        close(fd);
        unlink(draft);
    }
    folder_keep(&made);
    free(draft);
    free(folder);
    return ok;
}

void secret_derive_link_key(const secret *key, secret *link_key)
{
    crypto_kdf_derive_from_key(link_key->key, sizeof link_key->key, LINK_KEY_NUMBER, DERIVATION_CONTEXT,
                               key->key);
}
