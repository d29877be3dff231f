/* For destination.c: what an output's path leads to. */
#pragma once

/* Follows links to the name that a write would change, which need not exist. It stops at one of our own
 * descriptors, as /dev/stdout is, and gives its number in `fd`; otherwise that is -1. The caller frees the
 * result. NULL, with errno, if the links form a loop. */
char *destination_follow(const char *path, int *fd);
