#include "format/text/scanner_isa.h"

#ifdef __x86_64__
#include <immintrin.h>

#define TARGET __attribute__((target("avx2,bmi,bmi2,popcnt")))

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

#include "format/text/scanner_kernel.h"

static bool is_supported(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
}

const scanner_isa scanner_avx2 = KERNEL("avx2", is_supported);
#endif
