// SPDX-License-Identifier: GPL-2.0-only
/* Names and sets of CPUs that come from user space. */
#include <linux/ctype.h>
#include <linux/string.h>
#include <linux/uaccess.h>

#include "args.h"

/**
 * muxq_name_valid() - check a name that a user gave
 * @name: MUXQ_NAME_SIZE bytes
 *
 * Return: whether it is safe as a file name, an argument and a label.
 */
bool muxq_name_valid(const char *name)
{
	size_t i, length = strnlen(name, MUXQ_NAME_SIZE);

	if (!length || length == MUXQ_NAME_SIZE || strchr("-.", name[0]) ||
	    memchr_inv(name + length, 0, MUXQ_NAME_SIZE - length))
		return false;
	for (i = 0; i < length; i++)
		if (!isascii(name[i]) ||
		    !(isalnum(name[i]) || strchr("_-.", name[i])))
			return false;
	return true;
}

/**
 * muxq_cpus_from_user() - read a set of CPUs
 * @cpus: receives it
 * @address: as for sched_setaffinity()
 * @size: in bytes
 *
 * Return: 0, -EFAULT, -EINVAL, or -ENODEV if one of them does not exist.
 */
int muxq_cpus_from_user(struct cpumask *cpus, u64 address, u32 size)
{
	unsigned int bits = cpumask_size() * BITS_PER_BYTE;
	int err;

	if (size > PAGE_SIZE)
		return -EINVAL;
	err = copy_struct_from_user(cpus, cpumask_size(),
				    u64_to_user_ptr(address), size);
	if (err)
		return err == -E2BIG ? -ENODEV : err;
	if (find_next_bit(cpumask_bits(cpus), bits, nr_cpu_ids) < bits ||
	    !cpumask_subset(cpus, cpu_present_mask))
		return -ENODEV;
	return 0;
}
