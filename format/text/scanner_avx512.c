#include "format/text/scanner_isa.h"

#ifdef __x86_64__
#include <immintrin.h>

#define TARGET __attribute__((target("avx512bw,avx512vbmi2,bmi,bmi2,lzcnt,popcnt,pclmul")))
#define OWN_LIST_BITS
#define HAS_CARRYLESS_PRODUCT

typedef __m512i block;

TARGET ALWAYS_INLINE block block_load(const uint8_t *text)
{
    return _mm512_loadu_si512(text);
}

TARGET ALWAYS_INLINE uint64_t block_find(block input, uint8_t byte)
{
    return _mm512_cmpeq_epi8_mask(input, _mm512_set1_epi8((char)byte));
}

TARGET ALWAYS_INLINE uint32_t *list_bits(uint32_t *to, uint64_t bits, uint32_t base, bool are_few)
{
    const __m512i places =
        _mm512_set_epi64(0x3f3e3d3c3b3a3938, 0x3736353433323130, 0x2f2e2d2c2b2a2928, 0x2726252423222120,
                         0x1f1e1d1c1b1a1918, 0x1716151413121110, 0x0f0e0d0c0b0a0908, 0x0706050403020100);
    /* With zero masking, AMD's processors would wait for the register's last value. */
    __m512i found = _mm512_mask_compress_epi8(places, bits, places);
    uint32_t *end = to + __builtin_popcountll(bits);
    /* A wide store nearly always splits a cache line. */
    if (are_few && LIKELY(end <= to + FEW_BITS)) {
        __m128i four = _mm_cvtepu8_epi32(_mm512_castsi512_si128(found));
        _mm_storeu_si128((__m128i *)to, _mm_add_epi32(four, _mm_set1_epi32((int)base)));
        return end;
    }
    do {
        __m512i sixteen = _mm512_cvtepu8_epi32(_mm512_castsi512_si128(found));
        _mm512_storeu_si512(to, _mm512_add_epi32(sixteen, _mm512_set1_epi32((int)base)));
        found = _mm512_alignr_epi32(found, found, 4);
        to += 16;
    } while (to < end);
    return end;
}

#include "format/text/scanner_kernel.h"

static bool is_supported(void)
{
    return __builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("pclmul");
}

const scanner_isa scanner_avx512 = KERNEL("avx512", is_supported);
#endif
