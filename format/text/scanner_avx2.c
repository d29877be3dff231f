#include "format/text/scanner_isa.h"

#ifdef __x86_64__
#include <immintrin.h>

#define TARGET __attribute__((target("avx2,bmi,bmi2,lzcnt,popcnt,pclmul")))
#define OWN_LIST_BITS
#define OWN_HAS_EITHER
#define HAS_CARRYLESS_PRODUCT

typedef struct {
    __m256i low, high;
} block;

TARGET ALWAYS_INLINE block block_load(const uint8_t *text)
{
    return (block){_mm256_loadu_si256((const __m256i *)text), _mm256_loadu_si256((const __m256i *)text + 1)};
}

TARGET ALWAYS_INLINE uint64_t block_find(block input, uint8_t byte)
{
    __m256i wanted = _mm256_set1_epi8((char)byte);
    uint64_t low = (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(input.low, wanted));
    uint64_t high = (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(input.high, wanted));
    return low | high << 32;
}

TARGET ALWAYS_INLINE bool block_has_either(block input, uint8_t one, uint8_t other)
{
    __m256i first = _mm256_set1_epi8((char)one), second = _mm256_set1_epi8((char)other);
    return _mm256_movemask_epi8(_mm256_cmpeq_epi8(input.low, first) | _mm256_cmpeq_epi8(input.low, second) |
                                _mm256_cmpeq_epi8(input.high, first) | _mm256_cmpeq_epi8(input.high, second));
}

/* For each byte, the places of its set bits, a byte each. */
static uint64_t bit_places[256];

__attribute__((constructor)) static void list_bit_places(void)
{
    for (unsigned byte = 1; byte < 256; byte++)
        bit_places[byte] = bit_places[byte & (byte - 1)] << 8 | (unsigned)__builtin_ctz(byte);
}

TARGET ALWAYS_INLINE uint32_t *list_bits(uint32_t *to, uint64_t bits, uint32_t base, bool are_few)
{
    uint32_t *end = to + __builtin_popcountll(bits);
    if (are_few && LIKELY(end <= to + FEW_BITS)) {
        for (int i = 0; i < FEW_BITS; i++, bits &= bits - 1)
            to[i] = base + (uint32_t)_tzcnt_u64(bits);
        return end;
    }
    __m256i bases = _mm256_set1_epi32((int)base), eights = _mm256_set1_epi32(8);
    __asm__("" : "+x"(eights)); /* or GCC makes each multiple afresh, in three instructions */
#pragma GCC unroll 8
    for (int i = 0; i < 8; i++, bits >>= 8) {
        __m256i places = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)&bit_places[(uint8_t)bits]));
        _mm256_storeu_si256((__m256i *)to, _mm256_add_epi32(places, bases));
        bases = _mm256_add_epi32(bases, eights);
        to += __builtin_popcount((uint8_t)bits);
    }
    return end;
}

#include "format/text/scanner_kernel.h"

static bool is_supported(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
           __builtin_cpu_supports("pclmul");
}

const scanner_isa scanner_avx2 = KERNEL("avx2", is_supported);
#endif
