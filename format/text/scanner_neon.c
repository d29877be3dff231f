#include "format/text/scanner_isa.h"

#ifdef __aarch64__
#include <arm_neon.h>

#define TARGET

typedef uint8x16x4_t block;

ALWAYS_INLINE block block_load(const uint8_t *text)
{
    return vld1q_u8_x4(text);
}

/* NEON cannot gather a bit from each byte, so give each byte its own bit and add neighbours. */
ALWAYS_INLINE uint64_t block_find(block input, uint8_t byte)
{
    const uint8x16_t weights = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201));
    uint8x16_t found[4];
    for (int i = 0; i < 4; i++)
        found[i] = vandq_u8(vceqq_u8(input.val[i], vdupq_n_u8(byte)), weights);
    uint8x16_t sums = vpaddq_u8(vpaddq_u8(found[0], found[1]), vpaddq_u8(found[2], found[3]));
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)), 0);
}

#include "format/text/scanner_kernel.h"

const scanner_isa scanner_neon = KERNEL("neon", NULL);
#endif
