/* Regular files as the master opens them. */
#pragma once

#include "storage/input_source.h"

extern const source_calls local_file_calls;
