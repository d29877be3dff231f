#include "storage/s3/aws_profiles.h"

#include "common/base/failure.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

/* A section's heading has one with no name. */
struct aws_entry {
    char *section, *name, *value;
};

static char *trim(char *text)
{
    text += strspn(text, " \t");
    for (size_t size = strlen(text); size && isspace((unsigned char)text[size - 1]);)
        text[--size] = 0;
    return text;
}

/* The credentials file calls a profile [NAME], and the config file [profile NAME] or [default]. */
static char *section_name(char *heading, bool is_config)
{
    heading[strcspn(heading, "]")] = 0;
    heading = trim(heading);
    if (!is_config || strcmp(heading, "default") == 0)
        return string_printf("profile %s", heading);
    int kind = (int)strcspn(heading, " \t");
    char *name = trim(heading + kind), *unquoted = name + strspn(name, "\"'");
    return string_printf("%.*s %.*s", kind, heading, (int)strcspn(unquoted, "\"'"), unquoted);
}

static void read_entries(FILE *file, bool is_config, aws_profiles *all)
{
    char *line = NULL, *section = string_printf("%s", "");
    const char *parent = NULL;
    size_t parent_indent = 0;
    for (size_t capacity = 0; getline(&line, &capacity, file) > 0;) {
        char *start = line + utf8_mark_size(span_of(line)), *text = trim(start);
        char *equals = text + strcspn(text, "=:");
        size_t indent = (size_t)(text - start);
        if (*text == '[') {
            free(section);
            section = section_name(text + 1, is_config);
            parent = NULL;
            APPEND(all->entries, all->count) = (aws_entry){string_printf("%s", section), NULL, NULL};
        } else if (*equals && *text != '#' && *text != ';') {
            *equals = 0;
            bool is_nested = parent && indent > parent_indent;
            aws_entry found = {
                string_printf("%s", section),
                string_printf("%s%s%s", is_nested ? parent : "", is_nested ? "." : "", trim(text)),
                string_printf("%s", trim(equals + 1))};
            APPEND(all->entries, all->count) = found;
            if (!is_nested) {
                parent = *found.value ? NULL : found.name;
                parent_indent = indent;
            }
        }
    }
    free(line);
    free(section);
}

aws_profiles aws_profiles_read(const char *path, bool is_config)
{
    aws_profiles all = {0};
    FILE *file = path ? fopen(path, "re") : NULL;
    if (file) {
        read_entries(file, is_config, &all);
        fclose(file);
    }
    return all;
}

void aws_profiles_free(aws_profiles *file)
{
    for (size_t i = 0; i < file->count; i++) {
        free(file->entries[i].section);
        free(file->entries[i].name);
        free(file->entries[i].value);
    }
    free(file->entries);
}

const char *aws_profiles_find(const aws_profiles *file, const char *kind, const char *section,
                              const char *name)
{
    char *heading = string_printf("%s %s", kind, section);
    const char *found = NULL;
    for (size_t i = 0; !found && i < file->count; i++) {
        const aws_entry *each = &file->entries[i];
        if (strcmp(each->section, heading) != 0)
            continue;
        if (!name)
            found = "";
        else if (each->name && *each->value && strcasecmp(each->name, name) == 0)
            found = each->value;
    }
    free(heading);
    return found;
}
