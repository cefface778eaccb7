// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "member.h"

static bool copy_name(char *to, const char *name)
{
	size_t length = strlen(name);

	if (length && length < MUXQ_NAME_SIZE)
		memcpy(to, name, length);
	return length < MUXQ_NAME_SIZE;
}

int muxq_team_open(int device, const char *group, const char *gang,
		   unsigned int flags)
{
	struct muxq_team_setup setup = { .flags = flags };
	int team;

	if (!copy_name(setup.group, group) || !copy_name(setup.gang, gang))
		return -ENAMETOOLONG;
	team = ioctl(device, MUXQ_IOC_TEAM, &setup);
	return team < 0 ? -errno : team;
}

/*
 * The kernel tells only the part of a thread's affinity that its cpuset has and is
 * online. If that is all there is, the thread should also get what comes later.
 */
static int read_own_cpus(struct muxq_member *member)
{
	cpu_set_t all[MUXQ_MAX_CPUS / CPU_SETSIZE];

	if (sched_getaffinity(0, sizeof(member->own), member->own))
		return -errno;
	memset(all, 0xff, sizeof(all));
	if (sched_setaffinity(0, sizeof(all), all))
		return 0;
	if (!sched_getaffinity(0, sizeof(all), all) &&
	    CPU_EQUAL_S(sizeof(all), all, member->own))
		memset(member->own, 0xff, sizeof(member->own));
	else
		sched_setaffinity(0, sizeof(member->own), member->own);
	return 0;
}

int muxq_member_join(struct muxq_member *member, int team, bool in_group)
{
	const struct muxq_worker_page *page;
	int tries = 1000, err = 0;

	while ((page = mmap(NULL, sizeof(*member->page), PROT_READ, MAP_SHARED,
			    team, 0)) == MAP_FAILED) {
		if (errno != EAGAIN || !tries--)
			return -errno;
		sched_yield();
	}
	if (page->flags & MUXQ_WORKER_IN_JOB)
		memset(member->own, 0xff, sizeof(member->own));
	else if (in_group)
		err = read_own_cpus(member);
	if (err) {
		munmap((void *)page, sizeof(*page));
		return err;
	}
	member->team = team;
	member->tid = gettid();
	member->in_group = in_group;
	member->page = page;
	return 0;
}

/* Returns false if the CPU is closed to this thread. */
static bool pin(unsigned int cpu)
{
	cpu_set_t one[MUXQ_MAX_CPUS / CPU_SETSIZE] = {};

	CPU_SET_S(cpu, sizeof(one), one);
	/* Where a seccomp filter forbids the call, the thread runs unpinned. */
	return !sched_setaffinity(0, sizeof(one), one) || errno != EINVAL;
}

int muxq_member_wait(struct muxq_member *member, const struct muxq_sleep *args)
{
	const struct muxq_worker_page *page = member->page;
	int err;

	do {
		__u32 flags;

		err = ioctl(member->team, MUXQ_IOC_WORKER_WAIT, args) ? -errno :
									0;
		flags = __atomic_load_n(&page->flags, __ATOMIC_RELAXED);
		if (flags & MUXQ_WORKER_PIN ? pin(page->cpu) :
					      !(flags & MUXQ_WORKER_UNPIN))
			break;
		sched_setaffinity(0, sizeof(member->own), member->own);
		ioctl(member->team, MUXQ_IOC_WORKER_UNPINNED, 0);
	} while (!err);
	return err;
}

void muxq_member_leave(struct muxq_member *member)
{
	void *page = (void *)member->page;

	if (!page)
		return;
	member->page = NULL;
	if (member->tid == gettid())
		ioctl(member->team, MUXQ_IOC_WORKER_LEAVE, 0);
	munmap(page, sizeof(*member->page));
	if (member->in_group)
		sched_setaffinity(member->tid, sizeof(member->own),
				  member->own);
}
