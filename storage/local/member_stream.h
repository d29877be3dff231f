/* The bytes of an archive's file, which were unpacked into a stretch of a temporary one. */
#pragma once

#include "storage/input_source.h"

/* For a file that has a `spool`. */
extern const source_calls member_calls;
