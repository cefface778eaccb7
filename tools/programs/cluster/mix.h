/* SPDX-License-Identifier: MIT */
/* Digests and random numbers that are the same on every host. */
#ifndef CLUSTER_MIX_H
#define CLUSTER_MIX_H

#include <stdint.h>

/* Adds @value to @digest. The multipliers are those of SplitMix64. */
static inline uint64_t mix(uint64_t digest, uint64_t value)
{
	uint64_t x = (digest + 1) * 0x9e3779b97f4a7c15ULL + value;

	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ULL;
	x = (x ^ x >> 27) * 0x94d049bb133111ebULL;
	return x ^ x >> 31;
}

#endif
