/* What is written from a program's option table at build time. */
#pragma once

#include "common/cli/flags.h"

/* Runs the statement after it with `option` at each of the program's options. */
#define FOR_EACH_OPTION(program)                                                                             \
    for (size_t group = 0; group < (program)->group_count; group++)                                          \
        for (const flag *option = (program)->groups[group]->flags;                                           \
             option < (program)->groups[group]->flags + (program)->groups[group]->count; option++)

void describe_man(const flag_program *program, FILE *to);
void describe_bash(const flag_program *program, FILE *to);
void describe_zsh(const flag_program *program, FILE *to);
void describe_fish(const flag_program *program, FILE *to);
