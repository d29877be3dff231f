/* The AWS command line's settings: its variables, and below them a profile in ~/.aws. No service is asked. */
#pragma once

#include "common/base/failure.h"

/* Text is NULL where nothing sets it. */
typedef struct {
    char *key_id, *secret_key, *session_token;
    char *region;   /* never NULL */
    char *endpoint; /* as url_normalize() has it, with no last slash; NULL for Amazon's */
    char *ca_bundle;
    char *addressing_style;
    failure problem; /* why s3:// cannot be used with these, if it cannot */
} aws_settings;

void aws_settings_read(aws_settings *settings);
void aws_settings_free(aws_settings *settings);
/* Read once, on first use. */
const aws_settings *aws_settings_of_process(void);

/* The web URL of s3://bucket/key in a region, with no query. The caller frees it. */
char *aws_object_url(const aws_settings *settings, const char *region, const char *name);
