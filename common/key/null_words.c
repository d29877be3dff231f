#include "common/key/null_words.h"

const char *const null_words[NULL_WORD_COUNT] = {"NULL", "null", "NA",   "N/A",  "n/a",  "NaN",
                                                 "nan",  "NaT",  "None", "#N/A", "<NA>", "(null)"};

size_t null_word_of(span text)
{
    size_t word = 0;
    while (word < NULL_WORD_COUNT && !span_equal(text, span_of(null_words[word])))
        word++;
    return word;
}
