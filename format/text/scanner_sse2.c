#include "format/text/scanner_isa.h"

#ifdef __x86_64__
#include <emmintrin.h>

#define TARGET

typedef struct {
    __m128i quarters[4];
} block;

ALWAYS_INLINE block block_load(const uint8_t *text)
{
    block input;
    memcpy(&input, text, sizeof input);
    return input;
}

ALWAYS_INLINE uint64_t block_find(block input, uint8_t byte)
{
    uint64_t bits = 0;
    for (int i = 0; i < 4; i++)
        bits |= (uint64_t)_mm_movemask_epi8(_mm_cmpeq_epi8(input.quarters[i], _mm_set1_epi8((char)byte)))
                << 16 * i;
    return bits;
}

#include "format/text/scanner_kernel.h"

const scanner_isa scanner_sse2 = KERNEL("sse2", NULL);
#endif
