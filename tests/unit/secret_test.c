#include "proto/link/secret.h"

#include "common/base/thread.h"
#include "tests/unit/sandbox.h"

#include <sodium.h>

#define HEX "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f"
#define FORMAT_1 "mtjoin-secret-1:" HEX

static void assert_key(const uint8_t key[32], const char *expected)
{
    char hex[65];
    assert_string_equal(sodium_bin2hex(hex, sizeof hex, key, 32), expected);
}

/* Clusters hold such files. The key was worked out without libsodium, from BLAKE2b. */
static void format_1_derives_fixed_keys(void **state)
{
    (void)state;
    secret key;
    failure why;
    put_file("secret", FORMAT_1 "\n");
    assert_true(secret_read("secret", &key, &why));
    secret link_key;
    secret_derive_link_key(&key, &link_key);
    assert_key(link_key.key, "e8df74c50e7f9135eb9330945fd2acf2d5d0608d480d16522289ed9c8c704120");
}

static void survives_pasting(void **state)
{
    (void)state;
    const char *pasted[] = {FORMAT_1, FORMAT_1 "\r\n", "\n  " FORMAT_1 " \t\n\n", "mtjoin-secret-1:\n" HEX,
                            "\xef\xbb\xbf" FORMAT_1 "\r\n"};
    for (size_t i = 0; i < COUNT_OF(pasted); i++) {
        secret key = {0};
        failure why;
        put_file("secret", pasted[i]);
        assert_true(secret_read("secret", &key, &why));
        assert_key(key.key, HEX);
    }
}

static void refuses_anything_else_without_showing_it(void **state)
{
    (void)state;
    const char *wrong[] = {
        "",
        HEX,
        FORMAT_1 "00",
        "mtjoin-secret-1:0001020304",
        "mtjoin-secret-2:" HEX,
        FORMAT_1 "\n" FORMAT_1,
        "mtjoin-secret-1:000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1g"};
    secret key;
    failure why;
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        put_file("key", wrong[i]);
        assert_false(secret_read("key", &key, &why));
        assert_failure(&why, STATUS_SYSTEM, "the secret key is not valid");
        assert_null(strstr(why.text, "000102"));
    }
    assert_false(secret_read("absent", &key, &why));
    assert_failure(&why, STATUS_SYSTEM, "cannot read the secret absent");
    assert_false(secret_read(".", &key, &why));
    assert_failure(&why, STATUS_SYSTEM, "cannot read the secret");
}

typedef struct {
    bool ok, created;
    secret key;
} attempt;

static void *create_and_read(void *context)
{
    attempt *own = context;
    failure why;
    own->ok = secret_create("a/b/secret", &own->created, &why) && secret_read("a/b/secret", &own->key, &why);
    return NULL;
}

static void one_of_many_creates_it(void **state)
{
    (void)state;
    attempt attempts[8] = {0};
    pthread_t threads[COUNT_OF(attempts)];
    size_t created = 0;
    for (size_t i = 0; i < COUNT_OF(attempts); i++)
        threads[i] = thread_start("creator", create_and_read, &attempts[i]);
    for (size_t i = 0; i < COUNT_OF(attempts); i++) {
        pthread_join(threads[i], NULL);
        assert_true(attempts[i].ok);
        assert_memory_equal(&attempts[i].key, &attempts[0].key, sizeof(secret));
        created += attempts[i].created;
    }
    assert_int_equal(created, 1);
    assert_int_equal(status_of("a/b").st_mode & ALLPERMS, 0700);
    assert_int_equal(status_of("a/b/secret").st_mode & ALLPERMS, 0600);
    assert_int_equal(unlink("a/b/secret"), 0);
    assert_int_equal(rmdir("a/b"), 0); /* so no draft was left */
}

static void assert_path(const char *given, const char *expected)
{
    failure why;
    char *path = secret_path(given, &why);
    assert_string_equal(path, expected);
    free(path);
}

static void looks_in_order(void **state)
{
    (void)state;
    failure why;
    unsetenv("HOME");
    setenv("XDG_CONFIG_HOME", "relative", 1);
    setenv("MTJOIN_SECRET_FILE", "", 1);
    assert_null(secret_path(NULL, &why));
    assert_failure(&why, STATUS_SYSTEM, "--secret-file");
    setenv("HOME", "/h", 1);
    assert_path(NULL, "/h/.config/mtjoin/secret");
    setenv("XDG_CONFIG_HOME", "/x", 1);
    assert_path(NULL, "/x/mtjoin/secret");
    setenv("MTJOIN_SECRET_FILE", "named", 1);
    assert_path(NULL, "named");
    assert_path("given", "given");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SANDBOXED(format_1_derives_fixed_keys),
        SANDBOXED(survives_pasting),
        SANDBOXED(refuses_anything_else_without_showing_it),
        SANDBOXED(one_of_many_creates_it),
        cmocka_unit_test(looks_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
