#include "master/cluster/driver_objects.h"

#include "storage/s3/request.h"

typedef struct asked_ticket {
    size_t worker;
    uint32_t epoch;
    upload_ticket ticket;
    uint64_t place;
} asked_ticket;

typedef struct surveyed_range {
    uint64_t position;
    size_t worker;
} surveyed_range;

static bool is_to_sign(const stored_file *file)
{
    return file->path.size && url_is_s3((const char *)file->path.data);
}

void objects_send(cluster *team, size_t worker, message *content)
{
    stored_file *files[MAX_REACH_FILES];
    bytes paths[MAX_REACH_FILES];
    _Static_assert((int)MAX_REACH_FILES >= (int)MAX_SECTIONS, "a chunk's files fit too");
    size_t count = 0;
    if (!team->embedded && content->kind == MESSAGE_SURVEY && is_to_sign(&content->survey.file.stored))
        files[count++] = &content->survey.file.stored;
    for (size_t i = 0; !team->embedded && content->kind == MESSAGE_CHUNK && i < content->task.section_count;
         i++)
        if (!content->payload && is_to_sign(&content->task.sections[i].file.stored))
            files[count++] = &content->task.sections[i].file.stored;
    for (size_t i = 0; content->kind == MESSAGE_REACH && i < content->reach.file_count; i++)
        if (is_to_sign(&content->reach.files[i]))
            files[count++] = &content->reach.files[i];
    for (size_t i = 0; i < count; i++) {
        paths[i] = files[i]->path;
        char *url = request_presign("GET", (const char *)paths[i].data, NULL, NULL);
        files[i]->path = (bytes){(uint8_t *)url, strlen(url), 0};
    }
    cluster_send(team, worker, content);
    for (size_t i = 0; i < count; i++) {
        free(files[i]->path.data);
        files[i]->path = paths[i];
    }
}

void objects_forget(object_errands *errands)
{
    free(errands->tickets);
    free(errands->ranges);
    *errands = (object_errands){0};
}

void objects_take_ticket(object_errands *errands, size_t worker, const message *question, uint64_t place)
{
    const upload_ticket *asked = &question->ticket;
    errands->tickets = reallocate(errands->tickets, errands->ticket_count + 1, sizeof *errands->tickets);
    errands->tickets[errands->ticket_count++] = (asked_ticket){
        worker, question->epoch, {asked->unit, asked->upload, .first_part = asked->first_part}, place};
}

bool objects_fill_tickets(object_errands *errands, destination *rows, cluster *team, int bell, failure *why)
{
    for (size_t i = errands->ticket_count; i-- > 0;) {
        asked_ticket *asked = &errands->tickets[i];
        ticket_state state = destination_fill_ticket(rows, &asked->ticket, asked->place, bell, why);
        if (state == TICKET_FAILED)
            return false;
        if (state == TICKET_PENDING)
            continue;
        cluster_send(team, asked->worker,
                     &(message){.kind = MESSAGE_TICKET, .epoch = asked->epoch, .ticket = asked->ticket});
        bytes_free(&asked->ticket.urls);
        *asked = errands->tickets[--errands->ticket_count];
    }
    return true;
}

void objects_note_survey(object_errands *errands, const range_cutter *cutter, size_t worker,
                         const survey *answer)
{
    const file_section *rest = &cutter->rest;
    if (!ranges_are_left(cutter) || !stored_file_is_object(&rest->file.stored) ||
        answer->start >= rest->file.stored.size)
        return;
    errands->ranges = reallocate(errands->ranges, errands->range_count + 1, sizeof *errands->ranges);
    errands->ranges[errands->range_count++] =
        (surveyed_range){rest->position - position_offset(rest->position) + answer->start, worker};
}

size_t objects_holder_of_next(object_errands *errands, const range_cutter *cutter)
{
    size_t holder = 0;
    for (size_t i = errands->range_count; i-- > 0;) {
        surveyed_range *range = &errands->ranges[i];
        if (!ranges_are_left(cutter) || range->position < cutter->rest.position)
            *range = errands->ranges[--errands->range_count];
        else if (range->position == cutter->rest.position)
            holder = range->worker + 1;
    }
    return holder;
}
