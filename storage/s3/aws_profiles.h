/* The AWS command line's two files of settings. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct aws_entry aws_entry;

typedef struct {
    aws_entry *entries;
    size_t count;
} aws_profiles;

/* A file that is missing or cannot be read is empty, and so is a NULL path. */
aws_profiles aws_profiles_read(const char *path, bool is_config);
void aws_profiles_free(aws_profiles *file);

/* A setting of [KIND SECTION], or NULL. One that is indented under "s3 =" has the name "s3.NAME". With no
 * `name`, it says only whether there is such a section. */
const char *aws_profiles_find(const aws_profiles *file, const char *kind, const char *section,
                              const char *name);
