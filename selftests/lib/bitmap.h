/* SPDX-License-Identifier: MIT */
/* What kmod/sched/groups/policy.c takes from the kernel. Each call counts as a step. */
#ifndef SELFTEST_BITMAP_H
#define SELFTEST_BITMAP_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef uint32_t u32;
typedef uint64_t u64;
typedef int64_t s64;

static long bitmap_steps;

#undef min
#undef max
#define min(a, b)                   \
	({                          \
		typeof(a) a_ = (a); \
		typeof(b) b_ = (b); \
		bitmap_steps++;     \
		a_ < b_ ? a_ : b_;  \
	})
#define max(a, b) ((a) > (b) ? (a) : (b))
#define min_t(type, a, b) min((type)(a), (type)(b))
#define max_t(type, a, b) max((type)(a), (type)(b))
#define clamp(value, low, high) min(max(value, low), high)
#define div64_u64(a, b) ((a) / (b))

#define BITMAP_WORDS(bits) (((bits) + 63) / 64)
#define bitmap_zero(map, bits) memset(map, 0, BITMAP_WORDS(bits) * 8)
#define bitmap_copy(to, from, bits) memcpy(to, from, BITMAP_WORDS(bits) * 8)
#define bitmap_weight(map, bits) bitmap_weight_and(map, map, bits)
#define bitmap_empty(map, bits) (!bitmap_weight(map, bits))
#define for_each_set_bit(bit, map, bits) for_each_and_bit(bit, map, map, bits)
#define for_each_and_bit(bit, a, b, bits)                                  \
	for (bit = 0; (bit = find_next_and_bit(a, b, bits, bit)) < (bits); \
	     bit++)

static inline bool test_bit(u32 bit, const unsigned long *map)
{
	bitmap_steps++;
	return map[bit / 64] >> bit % 64 & 1;
}

static inline void __set_bit(u32 bit, unsigned long *map)
{
	map[bit / 64] |= 1UL << bit % 64;
}

static inline void __clear_bit(u32 bit, unsigned long *map)
{
	map[bit / 64] &= ~(1UL << bit % 64);
}

/* These two rely on one of the maps having no bit past @bits. */
static inline u32 bitmap_weight_and(const unsigned long *a,
				    const unsigned long *b, u32 bits)
{
	u32 weight = 0;

	bitmap_steps++;
	for (u32 i = 0; i < BITMAP_WORDS(bits); i++)
		weight += __builtin_popcountl(a[i] & b[i]);
	return weight;
}

static inline u32 find_next_and_bit(const unsigned long *a,
				    const unsigned long *b, u32 bits, u32 from)
{
	bitmap_steps++;
	for (; from < bits; from = (from | 63) + 1) {
		unsigned long word = (a[from / 64] & b[from / 64]) >> from % 64;

		if (word)
			return from + __builtin_ctzl(word);
	}
	return bits;
}

#endif
