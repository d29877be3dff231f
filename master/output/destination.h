/* Where output goes: standard output, a device or pipe, a file or object, or a folder of parts. Each but the
 * first two appears whole at destination_commit(), or not at all. One thread uses it at a time. */
#pragma once

#include "common/base/failure.h"
#include "format/columnar.h"
#include "storage/codec/compress.h"
#include "storage/output_target.h"

#include <sys/stat.h>

typedef struct destination destination;

/* By the name's ending: .gz or .zst. `path` may be NULL. */
compression destination_packing(const char *path);
bool destination_is_folder(const char *path); /* it ends in a slash */
/* Whether two paths, which need not exist, would be one file, or one lies inside the other. Devices such as
 * /dev/null never clash, nor does NULL. "-" is standard output. */
bool destination_paths_clash(const char *a, const char *b);
/* Finds the regular file that a write to `path` would change, if there is one. */
bool destination_find_file(const char *path, struct stat *file);

/* NULL or "-" is standard output. `header` is plain text, and starts the file or each part, compressed as the
 * name asks. Nothing is written to a stream before the first destination_write() or destination_flush(). */
destination *destination_open(const char *path, span header, failure *why);
/* For a codec that the name may not show. Call it before any write. */
void destination_set_form(destination *out, span header, compression packing, const char *part_extension);
/* Comes next. It may wait for a server, and lets the output hold `memory_bytes` on their way there. */
bool destination_start(destination *out, size_t memory_bytes, failure *why);
/* Takes over an assembler, before any write. All writes are then frames for it, and it gives the header. */
void destination_assemble(destination *out, file_assembler *assembler);
/* Takes whole rows, already compressed as the name asks. A folder starts a new part every so often. */
bool destination_write(destination *out, span rows, failure *why);

/* Writes a file's header, and gives the file for other threads to write rows in until destination_flush().
 * It is NULL for any other kind of output. */
bool destination_share(destination *out, output_file **file, failure *why);
/* For a folder: the absolute path of the place inside it where workers may write parts. */
const char *destination_staging(destination *out, bool for_other_users);
/* Takes a part that a worker wrote there as the folder's next one. */
bool destination_adopt(destination *out, const unit_receipt *receipt, failure *why);
/* For a prefix in a bucket: see target_calls. */
ticket_state destination_fill_ticket(destination *out, upload_ticket *ticket, uint64_t place, int bell,
                                     failure *why);

/* Publishing takes these three steps. Each is taken for all of a job's outputs before the next. */
bool destination_flush(destination *out, bool must_sync, failure *why);
bool destination_prepare(destination *out, failure *why);
/* All appear, or none does. `outs` may hold NULLs. */
bool destination_commit(destination *const *outs, size_t count, failure *why);
bool destination_replaces(const destination *out);
/* Removes whatever was not committed, and folders that were made for it. Safe while another thread writes. */
void destination_abandon(destination *out);
void destination_free(destination *out); /* abandons it first; takes NULL */
