#include "master/input/file_states.h"

#include "master/input/table_files.h"

/* With malloc()'s own, for an order of columns, and a path and version by which workers read the file. */
#define LATER_BYTES (3 * (SLACK_BYTES + 16) + 64)

void file_state_charge(const table *input, file_state *state, size_t size)
{
    state->charged_bytes += size;
    file_room_take(input->files->request, size);
}

file_state *file_state_at(const table *input, size_t index)
{
    file_state **state = &input->files->states[index];
    if (*state)
        return *state;
    const char *path = input->files->list.files[index].path;
    size_t length = strlen(path);
    *state = allocate(1, sizeof **state);
    (*state)->description = (input_file){.stored.name = {(uint8_t *)path, length, length}, .most_fields = 2};
    file_state_charge(input, *state,
                      sizeof **state + LATER_BYTES + length + input->columns * sizeof(uint32_t));
    return *state;
}

pipe_state *file_pipe_at(const table *input, size_t index)
{
    const file_state *state = input->files->states[index];
    return state ? state->pipe : NULL;
}

void file_state_rest(const table *input, size_t index)
{
    const file_state *state = input->files->states[index];
    const table_files *files = input->files;
    if (!state || !files->is_open || files->request->options->unite || state->pipe || state->whole_pipe.size)
        return;
    const input_file *file = &state->description;
    if (!file->order && !file->constants && !file->stored.path.data)
        file_state_drop(input, index);
}

void file_state_drop(const table *input, size_t index)
{
    file_state *state = input->files->states[index];
    if (!state)
        return;
    input->files->states[index] = NULL;
    file_room_give_back(input->files->request, state->charged_bytes);
    input_file_free(&state->description);
    if (state->pipe)
        pipe_state_close(state->pipe);
    free(state->pipe);
    temp_file_close(&state->whole_pipe);
    free(state);
}
