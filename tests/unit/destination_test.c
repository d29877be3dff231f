#include "master/output/destination.h"

#include "common/base/thread.h"
#include "storage/local/file.h"
#include "tests/unit/sandbox.h"

#include <dirent.h>
#include <fcntl.h>
#include <zstd.h>

static failure why;

static destination *start(const char *path)
{
    destination *out = destination_open(path, span_of("h\n"), &why);
    assert_non_null(out);
    return out;
}

static bool prepare(destination *out)
{
    return destination_flush(out, false, &why) && destination_prepare(out, &why);
}

static void publish(destination *out)
{
    assert_true(prepare(out));
    assert_true(destination_commit(&out, 1, &why));
    destination_free(out);
}

static void write_whole(const char *path)
{
    destination *out = start(path);
    assert_true(destination_write(out, span_of("1\n"), &why));
    publish(out);
}

static size_t read_start(const char *path, char text[64])
{
    int fd = open(path, O_RDONLY);
    ssize_t size = file_read_at(fd, text, 63, 0);
    assert_true(size >= 0);
    close(fd);
    return (size_t)size;
}

static void assert_holds(const char *path, const char *expected)
{
    char text[64] = {0};
    read_start(path, text);
    assert_string_equal(text, expected);
}

static void assert_lists(const char *folder, const char *expected)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, alphasort);
    bytes names = bytes_copy(span_of(""));
    for (int i = 0; i < count; i++) {
        if (i >= 2) /* past . and .. */
            bytes_printf(&names, "%s%s", names.size ? " " : "", entries[i]->d_name);
        free(entries[i]);
    }
    assert_true(count >= 2);
    assert_string_equal(names.data, expected);
    free(entries);
    bytes_free(&names);
}

static void assert_refused(const char *path, exit_status status, const char *words)
{
    assert_null(destination_open(path, span_of("h\n"), &why));
    assert_failure(&why, status, words);
}

static void a_file_is_replaced_whole_or_not_at_all(void **state)
{
    (void)state;
    put_file("out", "old\n");
    chmod("out", 0660);
    uid_t owner = chown("out", 1, 1) == 0 ? 1 : geteuid();
    destination *out = start("out");
    assert_true(destination_write(out, span_of("1\n"), &why));
    assert_lists(".", "out");
    assert_true(prepare(out));
    destination_abandon(out);
    assert_false(destination_commit(&out, 1, &why));
    destination_free(out);
    assert_lists(".", "out");
    assert_holds("out", "old\n");

    write_whole("out");
    assert_lists(".", "out");
    assert_holds("out", "h\n1\n");
    assert_int_equal(status_of("out").st_mode & ALLPERMS, 0660);
    assert_int_equal(status_of("out").st_uid, owner);
}

static void links_are_followed(void **state)
{
    (void)state;
    assert_int_equal(mkdir("d", 0777) | symlink("d/next", "first") | symlink("absent", "d/next"), 0);
    write_whole("first");
    assert_holds("d/absent", "h\n1\n");
    assert_int_equal(status_of("d/absent").st_mode & ALLPERMS, 0644);
    publish(start("first"));
    assert_holds("d/absent", "h\n");
    assert_true(S_ISLNK(status_of("first").st_mode));
}

static void bad_paths_are_refused(void **state)
{
    (void)state;
    put_file("kept", "old\n");
    assert_int_equal(chmod("kept", 0444) | symlink("loop", "loop"), 0);
    assert_refused("kept", STATUS_SYSTEM, "kept: Permission denied");
    assert_refused("loop", STATUS_SYSTEM, "loop");
    assert_refused("absent/out", STATUS_SYSTEM, "absent/out");
    assert_refused("", STATUS_SYSTEM, "No such file");
    assert_refused(".", STATUS_SYSTEM, "-o ./");
    assert_refused("./", STATUS_USAGE, "already holds");
    assert_refused("kept/", STATUS_USAGE, "not a folder");
    assert_lists(".", "kept loop");
    destination *out = start("/dev/full");
    assert_false(prepare(out));
    assert_failure(&why, STATUS_SYSTEM, "/dev/full: No space");
    destination_free(out);
}

static void streams_are_written_in_place(void **state)
{
    (void)state;
    char text[8] = {0};
    assert_int_equal(mkfifo("pipe", 0600), 0);
    int reader = open("pipe", O_RDONLY | O_NONBLOCK);
    destination_free(start("pipe"));
    write_whole("pipe");
    assert_int_equal(read(reader, text, sizeof text - 1), 4);
    assert_string_equal(text, "h\n1\n");
    close(reader);

    put_file("log", "old\n");
    int log = open("log", O_WRONLY | O_APPEND), saved = dup(STDOUT_FILENO);
    fflush(stdout);
    dup2(log, STDOUT_FILENO);
    write_whole("/dev/stdout");
    write_whole("-");
    dup2(saved, STDOUT_FILENO);
    close(saved);
    close(log);
    assert_holds("log", "old\nh\n1\nh\n1\n");
}

static void an_empty_compressed_file_is_valid(void **state)
{
    (void)state;
    char packed[64], plain[8];
    publish(destination_open("out.zst", (span){0}, &why));
    size_t size = read_start("out.zst", packed);
    assert_int_equal(ZSTD_findFrameCompressedSize(packed, size), size);
    assert_int_equal(ZSTD_decompress(plain, sizeof plain, packed, size), 0);
    publish(destination_open("out.gz", (span){0}, &why));
    assert_true(read_start("out.gz", packed) >= 20);
    assert_memory_equal(packed, "\x1f\x8b", 2);
}

static void a_folder_rolls_its_parts(void **state)
{
    (void)state;
    publish(start("none/"));
    assert_lists("none", "_SUCCESS part-00000");
    assert_holds("none/part-00000", "h\n");

    destination *out = start("a/b/");
    uint8_t *rows = allocate(MIB, 1);
    for (int i = 0; i < 256; i++)
        assert_true(destination_write(out, (span){rows, MIB}, &why));
    free(rows);
    assert_true(destination_write(out, span_of("last\n"), &why));
    assert_lists("a/b", "_tmp");
    publish(out);
    assert_lists("a/b", "_SUCCESS part-00000 part-00001");
    assert_int_equal(status_of("a/b/part-00000").st_size, 256 * MIB + 2);
    assert_in_range(status_of("a/b/part-00000").st_blocks * 512, 0, 257 * MIB);
    assert_holds("a/b/part-00001", "h\nlast\n");
}

static bool adopt(destination *out, const char *name, uint64_t size)
{
    unit_receipt receipt = {.part_name = bytes_copy(span_of(name)), .part_bytes = size};
    bool ok = destination_adopt(out, &receipt, &why);
    bytes_free(&receipt.part_name);
    return ok;
}

static destination *start_with_staged_files(void)
{
    destination *out = start("out/");
    assert_int_equal(destination_staging(out, true)[0], '/');
    unlink("staged");
    assert_int_equal(symlink(destination_staging(out, true), "staged"), 0);
    put_file("staged/won", "h\n2\n");
    put_file("staged/lost", "h\n2\n");
    assert_int_equal(
        mkdir("staged/folder", 0777) | symlink("../../mine", "staged/link") | link("mine", "staged/twin"), 0);
    return out;
}

static void a_folder_adopts_only_whole_staged_files(void **state)
{
    (void)state;
    put_file("mine", "h\n3\n");
    const char *wrong[] = {"../../../mine", "link", "twin", "folder", "", "..", "absent"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        destination *out = start_with_staged_files();
        assert_false(adopt(out, wrong[i], 4));
        destination_free(out);
    }
    destination *out = start_with_staged_files();
    assert_false(adopt(out, "won", 8));
    assert_failure(&why, STATUS_SYSTEM, "it has 4 bytes here, but its worker wrote 8");
    destination_free(out);

    out = start_with_staged_files();
    assert_true(adopt(out, "won", 4));
    publish(out);
    assert_lists("out", "_SUCCESS part-00000");
    assert_holds("out/part-00000", "h\n2\n");
    assert_holds("mine", "h\n3\n");
}

static void a_failed_commit_undoes_those_before_it(void **state)
{
    (void)state;
    put_file("last", "old\n");
    put_file("replaced", "old\n");
    destination *outs[] = {start("last"), start("replaced"), start("new"), start("parts/")};
    for (size_t i = 0; i < COUNT_OF(outs); i++)
        assert_true(prepare(outs[i]));
    assert_int_equal(unlink("last") | mkdir("last", 0777), 0);
    assert_false(destination_commit(outs, COUNT_OF(outs), &why));
    assert_failure(&why, STATUS_SYSTEM, "last: Is a directory");
    assert_lists(".", "last replaced");
    assert_holds("replaced", "old\n");
    for (size_t i = 0; i < COUNT_OF(outs); i++)
        destination_free(outs[i]);
}

static void *abandon(void *out)
{
    destination_abandon(out);
    return NULL;
}

static void abandoning_leaves_only_what_was_there(void **state)
{
    (void)state;
    assert_int_equal(mkdir("old", 0777), 0);
    const char *paths[] = {"old/", "old/a/b/", "old/file"};
    for (size_t i = 0; i < 20 * COUNT_OF(paths); i++) {
        destination *out = start(paths[i % COUNT_OF(paths)]);
        pthread_t thread = thread_start("abandon", abandon, out);
        if (destination_write(out, span_of("1\n"), &why))
            prepare(out);
        pthread_join(thread, NULL);
        assert_lists("old", "");
        destination_free(out);
    }
}

static void paths_clash_however_they_are_spelled(void **state)
{
    (void)state;
    assert_int_equal(mkdir("d", 0777) | symlink("d", "e") | symlink("d/x", "dangling"), 0);
    assert_true(destination_paths_clash("x", "./d/../x"));
    assert_true(destination_paths_clash("e/x", "dangling"));
    assert_true(destination_paths_clash("new/", "new//report.json"));
    assert_true(destination_paths_clash("d/new/x", "e/"));
    assert_false(destination_paths_clash("out/", "out.json"));
    assert_false(destination_paths_clash("x", "d/x"));
    assert_false(destination_paths_clash("/dev/null", "/dev/null"));
    assert_false(destination_paths_clash(NULL, "x"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SANDBOXED(a_file_is_replaced_whole_or_not_at_all),
        SANDBOXED(links_are_followed),
        SANDBOXED(bad_paths_are_refused),
        SANDBOXED(streams_are_written_in_place),
        SANDBOXED(an_empty_compressed_file_is_valid),
        SANDBOXED(a_folder_rolls_its_parts),
        SANDBOXED(a_folder_adopts_only_whole_staged_files),
        SANDBOXED(a_failed_commit_undoes_those_before_it),
        SANDBOXED(abandoning_leaves_only_what_was_there),
        SANDBOXED(paths_clash_however_they_are_spelled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
