/* Writes rows straight into a file that all of a process's threads share. */
#pragma once

#include "storage/local/output_file.h"
#include "storage/storage.h"

output_writer *file_writer_new(output_file *file);
