#include "proto/link/tls.h"

#include "common/base/library.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <stdlib.h>

/* clang-format off */
#define SSL_FUNCTIONS(F) \
    F(BIO_clear_flags) F(BIO_get_data) F(BIO_get_new_index) F(BIO_meth_free) F(BIO_meth_new) \
    F(BIO_meth_set_ctrl) F(BIO_meth_set_read_ex) F(BIO_meth_set_write_ex) F(BIO_new) F(BIO_set_data) \
    F(BIO_set_flags) F(BIO_set_init) F(ERR_clear_error) F(SSL_CIPHER_find) F(SSL_CTX_clear_options) \
    F(SSL_CTX_ctrl) F(SSL_CTX_free) F(SSL_CTX_new) F(SSL_CTX_set_ciphersuites) F(SSL_CTX_set_num_tickets) \
    F(SSL_CTX_set_psk_find_session_callback) F(SSL_CTX_set_psk_use_session_callback) F(SSL_set_verify) \
    F(SSL_SESSION_free) F(SSL_SESSION_new) F(SSL_SESSION_set1_master_key) F(SSL_SESSION_set_cipher) \
    F(SSL_SESSION_set_protocol_version) F(SSL_do_handshake) F(SSL_free) F(SSL_get_error) F(SSL_get_rbio) \
    F(SSL_key_update) F(SSL_new) F(SSL_read_ex) F(SSL_session_reused) F(SSL_set_accept_state) F(SSL_set_bio) \
    F(SSL_set_connect_state) F(SSL_write_ex) F(TLS_method)
/* clang-format on */
SHARED_LIBRARY(libssl, "libssl.so.3", SSL_FUNCTIONS)

#define KEY_NAME "mtjoin"
#define CIPHER_SUITE "TLS_AES_128_GCM_SHA256"
/* AES-GCM is good for about 380 GB under one key (RFC 8446, 5.5), and OpenSSL does not count. */
#define NEW_KEY_AFTER_BYTES (256 * MIB)
enum { RECORD_BYTES = 16384, RECORD_OVERHEAD_BYTES = 22 };

static const uint8_t cipher_suite_id[] = {0x13, 0x01};

struct tls_context {
    SSL_CTX *settings;
    BIO_METHOD *memory;
    secret link_key;
};

struct tls_session {
    tls_context *shared;
    SSL *ssl;
    span unread;
    buffer *frame;
    size_t expected_bytes; /* of records that are about to be written */
    uint64_t bytes_under_key;
    void (*send)(void *context, buffer *frame);
    void *context;
};

static void send_frame(tls_session *self)
{
    if (self->frame)
        self->send(self->context, self->frame);
    self->frame = NULL;
}

static int write_records(BIO *memory, const char *data, size_t size, size_t *written)
{
    tls_session *self = libssl.BIO_get_data(memory);
    if (self->frame && size_min(self->frame->capacity, TLS_FRAME_BYTES) - self->frame->size < size)
        send_frame(self);
    if (!self->frame)
        self->frame = buffer_new(size_max(size, size_min(self->expected_bytes, TLS_FRAME_BYTES)));
    memcpy(self->frame->data + self->frame->size, data, size);
    self->frame->size += size;
    self->expected_bytes -= size_min(size, self->expected_bytes);
    *written = size;
    return 1;
}

static int read_records(BIO *memory, char *to, size_t size, size_t *taken)
{
    tls_session *self = libssl.BIO_get_data(memory);
    libssl.BIO_clear_flags(memory, BIO_FLAGS_RWS | BIO_FLAGS_SHOULD_RETRY);
    if (!(*taken = size_min(size, self->unread.size))) {
        libssl.BIO_set_flags(memory, BIO_FLAGS_READ | BIO_FLAGS_SHOULD_RETRY);
        return 0;
    }
    memcpy(to, self->unread.data, *taken);
    self->unread = span_from(self->unread, *taken);
    return 1;
}

static long control(BIO *memory, int command, long number, void *pointer)
{
    (void)memory, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

/* OpenSSL takes a key that was shared beforehand as a session to resume. */
static SSL_SESSION *shared_key(SSL *ssl)
{
    const tls_session *self = libssl.BIO_get_data(libssl.SSL_get_rbio(ssl));
    SSL_SESSION *key = libssl.SSL_SESSION_new();
    if (key && libssl.SSL_SESSION_set1_master_key(key, self->shared->link_key.key, sizeof(secret)) &&
        libssl.SSL_SESSION_set_cipher(key, libssl.SSL_CIPHER_find(ssl, cipher_suite_id)) &&
        libssl.SSL_SESSION_set_protocol_version(key, TLS1_3_VERSION))
        return key;
    libssl.SSL_SESSION_free(key);
    return NULL;
}

static int offer_key(SSL *ssl, const EVP_MD *hash, const unsigned char **name, size_t *name_bytes,
                     SSL_SESSION **key)
{
    (void)hash; /* our one cipher suite has one */
    *name = (const unsigned char *)KEY_NAME;
    *name_bytes = strlen(KEY_NAME);
    return (*key = shared_key(ssl)) != NULL;
}

static int find_key(SSL *ssl, const unsigned char *name, size_t name_bytes, SSL_SESSION **key)
{
    *key = span_equal((span){name, name_bytes}, span_of(KEY_NAME)) ? shared_key(ssl) : NULL;
    return *key != NULL;
}

/* Early data is off unless it is asked for. */
static bool configure(SSL_CTX *settings)
{
    /* The system's configuration might allow a key with no fresh exchange. */
    libssl.SSL_CTX_clear_options(settings, SSL_OP_ALLOW_NO_DHE_KEX | SSL_OP_ENABLE_MIDDLEBOX_COMPAT);
    libssl.SSL_CTX_set_psk_use_session_callback(settings, offer_key);
    libssl.SSL_CTX_set_psk_find_session_callback(settings, find_key);
    libssl.SSL_CTX_ctrl(settings, SSL_CTRL_SET_SESS_CACHE_MODE, SSL_SESS_CACHE_OFF, NULL);
    libssl.SSL_CTX_ctrl(settings, SSL_CTRL_MODE, SSL_MODE_RELEASE_BUFFERS, NULL);
    return libssl.SSL_CTX_ctrl(settings, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_3_VERSION, NULL) &&
           libssl.SSL_CTX_set_ciphersuites(settings, CIPHER_SUITE) &&
           libssl.SSL_CTX_set_num_tickets(settings, 0);
}

tls_context *tls_context_new(const secret *key, failure *why)
{
    if (!libssl_load(why))
        return NULL;
    tls_context *shared = allocate(1, sizeof *shared);
    shared->settings = libssl.SSL_CTX_new(libssl.TLS_method());
    int type = libssl.BIO_get_new_index();
    shared->memory = type < 0 ? NULL : libssl.BIO_meth_new(type | BIO_TYPE_SOURCE_SINK, "frames");
    if (shared->settings && configure(shared->settings) && shared->memory &&
        libssl.BIO_meth_set_write_ex(shared->memory, write_records) &&
        libssl.BIO_meth_set_read_ex(shared->memory, read_records) &&
        libssl.BIO_meth_set_ctrl(shared->memory, control)) {
        secret_derive_link_key(key, &shared->link_key);
        return shared;
    }
    tls_context_free(shared);
    fail(why, STATUS_SYSTEM,
         "cannot start TLS 1.3 with " CIPHER_SUITE "; OpenSSL's configuration may forbid it");
    return NULL;
}

void tls_context_free(tls_context *shared)
{
    if (!shared)
        return;
    libssl.SSL_CTX_free(shared->settings);
    libssl.BIO_meth_free(shared->memory);
    explicit_bzero(shared, sizeof *shared);
    free(shared);
}

tls_session *tls_session_new(tls_context *shared, bool listens, void (*send)(void *context, buffer *frame),
                             void *context)
{
    tls_session *self = allocate(1, sizeof *self);
    *self = (tls_session){shared, libssl.SSL_new(shared->settings), .send = send, .context = context};
    BIO *memory = libssl.BIO_new(shared->memory);
    if (!self->ssl || !memory)
        out_of_memory();
    libssl.BIO_set_data(memory, self);
    libssl.BIO_set_init(memory, 1);
    libssl.SSL_set_bio(self->ssl, memory, memory);
    /* No authority is trusted, so a listener that shows a certificate in place of the key fails. */
    libssl.SSL_set_verify(self->ssl, listens ? SSL_VERIFY_NONE : SSL_VERIFY_PEER, NULL);
    (listens ? libssl.SSL_set_accept_state : libssl.SSL_set_connect_state)(self->ssl);
    return self;
}

void tls_session_free(tls_session *self)
{
    if (!self)
        return;
    libssl.SSL_free(self->ssl);
    buffer_release(self->frame);
    free(self);
}

void tls_give(tls_session *self, span records)
{
    self->unread = records;
}

/* SSL_get_error() reads the thread's queue of errors, which must be empty before each call. */
static tls_result result_of(tls_session *self, int returned)
{
    int error = libssl.SSL_get_error(self->ssl, returned);
    send_frame(self);
    return error == SSL_ERROR_NONE ? TLS_DONE : error == SSL_ERROR_WANT_READ ? TLS_NEEDS_MORE : TLS_FAILED;
}

tls_result tls_handshake(tls_session *self)
{
    libssl.ERR_clear_error();
    tls_result result = result_of(self, libssl.SSL_do_handshake(self->ssl));
    return result == TLS_DONE && !libssl.SSL_session_reused(self->ssl) ? TLS_FAILED : result;
}

tls_result tls_read(tls_session *self, buffer *into, size_t size)
{
    libssl.ERR_clear_error();
    for (size_t taken; into->size < size; into->size += taken)
        if (!libssl.SSL_read_ex(self->ssl, into->data + into->size, size - into->size, &taken))
            return result_of(self, 0);
    return TLS_DONE;
}

bool tls_write(tls_session *self, span first, span second)
{
    libssl.ERR_clear_error();
    size_t size = first.size + second.size, written;
    self->expected_bytes = size + (size / RECORD_BYTES + 4) * RECORD_OVERHEAD_BYTES;
    bool ok = true;
    if ((self->bytes_under_key += size) > NEW_KEY_AFTER_BYTES) {
        self->bytes_under_key = size;
        ok = libssl.SSL_key_update(self->ssl, SSL_KEY_UPDATE_NOT_REQUESTED);
    }
    ok = ok && libssl.SSL_write_ex(self->ssl, first.data, first.size, &written) &&
         (!second.size || libssl.SSL_write_ex(self->ssl, second.data, second.size, &written));
    send_frame(self);
    return ok;
}
