// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Whose slot it is. The tests compile this in user space. */
#include "rank.h"

/*
 * Machines agree on the order of gangs only if these three give the same results
 * on each. So they never change, and use none of the kernel's hashes, which may.
 */
static u64 muxq_mix(u64 value)
{
	value = (value ^ value >> 31) * 0x9e3779b97f4a7c15ULL;
	value = (value ^ value >> 29) * 0x9e3779b97f4a7c15ULL;
	return value ^ value >> 32;
}

/**
 * muxq_name_hash() - hash a gang's name
 * @name: the name
 *
 * Return: the hash.
 */
u64 muxq_name_hash(const char *name)
{
	u64 hash = 0;

	while (*name)
		hash = muxq_mix(hash + (unsigned char)*name++);
	return hash;
}

/**
 * muxq_gang_rank() - a gang's place in line for one slot; the highest goes first
 * @name_hash: of its name
 * @own_slot: its slot
 * @slot_number: how many slots have passed since the epoch
 * @slots: how many make a cycle
 *
 * Those whose slot it is come first. The rest is by lot, so that two gangs are in
 * the same order on every machine that has both, whatever else is there.
 *
 * Return: the rank.
 */
u64 muxq_gang_rank(u64 name_hash, u32 own_slot, u64 slot_number, u32 slots)
{
	u64 own = slot_number % slots == own_slot % slots;

	return own << 63 | muxq_mix(name_hash + muxq_mix(slot_number)) >> 1;
}
