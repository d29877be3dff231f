#include "storage/local/output_file.h"

#include "common/base/thread.h"
#include "storage/local/file.h"
#include "tests/unit/dice.h"
#include "tests/unit/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/vfs.h>

#define FILE_BYTES (40 * MIB)
enum { THREADS = 4 };

typedef struct {
    output_file *file;
    uint64_t dice;
    bool ok;
} writer;

static uint8_t byte_at(uint64_t offset)
{
    return (uint8_t)(1 + offset % 251);
}

/* Most pieces share their first and last pages with other threads' pieces. */
static void *write_pieces(void *context)
{
    static const size_t longest[] = {10, 5000, 300 * KIB, 5 * MIB};
    writer *self = context;
    uint8_t *piece = allocate(5 * MIB, 1);
    for (self->ok = true; self->ok && output_file_size(self->file) < FILE_BYTES;) {
        size_t size = dice_roll(&self->dice, DICE_PICK(&self->dice, longest));
        uint64_t offset = output_file_claim(self->file, size);
        for (size_t i = 0; i < size; i++)
            piece[i] = byte_at(offset + i);
        self->ok = output_file_write_at(self->file, offset, (span){piece, size});
    }
    free(piece);
    return NULL;
}

/* Through write() and its like, by this process. */
static size_t written_bytes(void)
{
    char text[256] = {0};
    int fd = open("/proc/self/io", O_RDONLY);
    assert_true(file_read_at(fd, text, sizeof text - 1, 0) > 0);
    close(fd);
    return strtoull(strstr(text, "wchar:") + strlen("wchar:"), NULL, 10);
}

/* test_output.py is then skipped too, and that is reported. */
static void skip_unless_files_are_mapped(void)
{
    struct statfs here;
    if (statfs(".", &here) != 0 || (here.f_type != EXT4_SUPER_MAGIC && here.f_type != XFS_SUPER_MAGIC))
        skip();
}

static void assert_threads_fill_the_file(bool mapped)
{
    int fd = open("out", O_CREAT | O_EXCL | O_RDWR, 0600);
    output_file *file = output_file_new(fd, show_path("out"));
    if (mapped)
        output_file_map(file);
    size_t written_before = written_bytes();
    writer writers[THREADS];
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        writers[i] = (writer){file, i, false};
        threads[i] = thread_start("writer", write_pieces, &writers[i]);
    }
    for (size_t i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        assert_true(writers[i].ok);
    }
    size_t size = output_file_size(file), same = 0;
    assert_int_equal(written_bytes() - written_before < size / 2, mapped);
    assert_true(output_file_end(file));
    assert_int_equal(status_of("out").st_size, size);
    assert_in_range(status_of("out").st_blocks * 512, 0, size + 4 * MIB);
    uint8_t *text = allocate(size, 1);
    assert_int_equal(file_read_at(fd, text, size, 0), size);
    while (same < size && text[same] == byte_at(same))
        same++;
    assert_int_equal(same, size);
    free(text);
    close(fd);
}

static void threads_write_side_by_side(void **state)
{
    (void)state;
    assert_threads_fill_the_file(false);
}

static void threads_copy_side_by_side(void **state)
{
    (void)state;
    skip_unless_files_are_mapped();
    assert_threads_fill_the_file(true);
}

static void a_mapped_file_that_cannot_grow_gives_the_cause(void **state)
{
    (void)state;
    skip_unless_files_are_mapped();
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){FILE_BYTES, before.rlim_max});
    int fd = open("out", O_CREAT | O_EXCL | O_RDWR, 0600);
    output_file *file = output_file_new(fd, show_path("out"));
    output_file_map(file);
    span piece = {allocate(MIB, 1), MIB};
    size_t written = 0;
    while (written <= FILE_BYTES && output_file_append(file, piece))
        written += piece.size;
    int cause = errno;
    setrlimit(RLIMIT_FSIZE, &before);
    assert_int_equal(written, FILE_BYTES);
    assert_int_equal(cause, EFBIG);
    output_file_end(file);
    free((void *)piece.data);
    close(fd);
}

static void what_a_failed_reservation_added_is_cut_off(void **state)
{
    (void)state;
    put_file("out", "as a full disk leaves it");
    int fd = open("out", O_RDWR);
    assert_true(output_file_end(output_file_new(fd, show_path("out"))));
    assert_int_equal(status_of("out").st_size, 0);
    close(fd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {SANDBOXED(threads_write_side_by_side),
                                       SANDBOXED(threads_copy_side_by_side),
                                       SANDBOXED(a_mapped_file_that_cannot_grow_gives_the_cause),
                                       SANDBOXED(what_a_failed_reservation_added_is_cut_off)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
