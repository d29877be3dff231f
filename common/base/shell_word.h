/* Users' text as a part of a command that a message suggests. */
#pragma once

#include "common/base/failure.h"

/* Safe to print, and in single quotes if a shell would need them. */
shown show_shell_word(span text);
