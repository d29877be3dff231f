#include "master/input/direct.h"

enum { MANY_FILES = 256, DESCRIPTION_BYTES = 1024 };
#define TINY_BYTES (16 * KIB)

bool direct_is_worthwhile(const table *input, size_t index)
{
    /* The first one shows whether --shared-storage holds. */
    return !index || !input->is_plain || input->kind == FORMAT_PARQUET || input->file_count < MANY_FILES ||
           input->files->list.files[index].size > TINY_BYTES;
}

const stored_file *direct_describe(table *input, size_t index)
{
    const listed_file *listed = &input->files->list.files[index];
    stored_file *description = &file_state_at(input, index)->description.stored;
    if (description->path.size)
        return description;
    return listed->is_regular && listed->size && listed->calls->describe &&
                   listed->calls->describe(listed, description)
               ? description
               : NULL;
}

bool direct_descriptions_fit(const table *input, size_t table_count)
{
    const file_room *room = input->files->request->room;
    return !room || input->file_count * DESCRIPTION_BYTES * table_count <= room->most_bytes;
}
