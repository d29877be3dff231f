/* Finds out which tables the workers can read for themselves: those of which every worker may open every
 * file, and finds it as the master does. It is asked once, before the first chunk, since the chunks depend on
 * the answer. */
#include "master/cluster/driver_state.h"

#include "master/input/direct.h"

/* Later files are each tried by one worker in turn, or many workers would take longer over this than over the
 * job. */
enum { FILES_FOR_ALL_TO_TRY = 4 * MAX_REACH_FILES };

static void settle(driver *self)
{
    self->reach.is_settled = true;
    for (size_t i = 0; i < self->plan->table_count; i++)
        driver_size_input(self, i, !self->reach.tables[i].is_out_of_reach);
    epoch_input_begin(&self->chunks, self->view->phase);
}

static void ask_of_table(driver *self, size_t index)
{
    table *input = self->request->tables[index];
    table_reach *known = &self->reach.tables[index];
    stored_file files[MAX_REACH_FILES];
    reach_message question = {(uint32_t)index, .files = files};
    for (; known->next_file < input->file_count && question.file_count < MAX_REACH_FILES;
         known->next_file++) {
        const stored_file *file =
            direct_is_worthwhile(input, known->next_file) ? direct_describe(input, known->next_file) : NULL;
        if (file)
            files[question.file_count++] = *file;
    }
    bool is_for_all = known->files_asked < FILES_FOR_ALL_TO_TRY;
    known->files_asked += question.file_count;
    size_t members = self->view->member_count, turn = known->files_asked / MAX_REACH_FILES;
    for (size_t i = 0; question.file_count && i < (is_for_all ? members : 1); i++) {
        driver_send(self, self->view->members[(turn + i) % members],
                    &(message){.kind = MESSAGE_REACH, .reach = question});
        self->reach.answers_due++;
    }
}

/* No more than keeps the workers busy, so that a long list of files is never held whole. */
static void ask_more(driver *self)
{
    for (size_t i = 0; i < self->plan->table_count; i++) {
        const table_reach *known = &self->reach.tables[i];
        while (!known->is_out_of_reach && known->next_file < self->request->tables[i]->file_count &&
               self->reach.answers_due < 2 * self->view->member_count)
            ask_of_table(self, i);
    }
    if (!self->reach.answers_due)
        settle(self);
}

void driver_begin_input(driver *self)
{
    if (self->reach.is_settled) {
        epoch_input_begin(&self->chunks, self->view->phase);
        return;
    }
    bool is_insisted = self->request->means->shared_storage, all_read_files = true;
    for (size_t i = 0; i < self->view->member_count; i++)
        all_read_files &= self->team->workers[self->view->members[i]].facts.reads_files != 0;
    self->reach = (reach_state){0};
    for (size_t i = 0; i < self->plan->table_count; i++)
        self->reach.tables[i].is_out_of_reach =
            !is_insisted &&
            !(all_read_files && direct_descriptions_fit(self->request->tables[i], self->plan->table_count));
    if (is_insisted)
        settle(self);
    else
        ask_more(self);
}

void driver_take_reach(driver *self, const reach_message *answer)
{
    if (!self->reach.answers_due || answer->table >= self->plan->table_count)
        return;
    self->reach.answers_due--;
    self->reach.tables[answer->table].is_out_of_reach |= !answer->can_read;
    ask_more(self);
}
