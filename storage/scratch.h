/* Room on disk for what one thread cannot hold in memory. */
#pragma once

#include "common/base/failure.h"

typedef struct scratch_file scratch_file;

struct scratch_file {
    bool (*append)(scratch_file *self, span text, failure *why);
    bool (*read)(scratch_file *self, void *to, size_t size, uint64_t offset, failure *why);
    void (*clear)(scratch_file *self);
    void (*release)(scratch_file *self);
    uint64_t size;
};
