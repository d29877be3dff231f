/* A new regular file that threads fill side by side, each in stretches that it has claimed. Failures leave
 * their cause in errno. */
#pragma once

#include "common/base/failure.h"

/* What one thread adds to the resident memory while it copies into a mapped file. */
#define OUTPUT_FILE_MAPPED_BYTES (4 * MIB)

typedef struct output_file output_file;

/* Borrows `fd`, which is open for writing, and for reading too if it is to be mapped. */
output_file *output_file_new(int fd, shown name);
/* Fails with the cause in errno. */
bool fail_to_write(const shown *name, failure *why);
const shown *output_file_name(const output_file *file);
/* The kernel takes one write() to a file at a time. This lets the threads copy into its pages instead, which
 * takes more CPU in all. Call it before they start. */
void output_file_map(output_file *file);
/* For a file that will be synced: the disk starts on it while it is still being filled. */
void output_file_write_behind(output_file *file);
/* Returns where the next `size` bytes of the file start. */
uint64_t output_file_claim(output_file *file, uint64_t size);
bool output_file_write_at(output_file *file, uint64_t offset, span text);
bool output_file_append(output_file *file, span text);
uint64_t output_file_size(const output_file *file);
/* Cuts the file to what was claimed, and frees the rest. Takes NULL. */
bool output_file_end(output_file *file);
