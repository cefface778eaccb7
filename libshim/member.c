// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "member.h"

int muxq_team_open(int device, const char *group, unsigned int flags)
{
	struct muxq_team_setup setup = { .flags = flags };
	int team;

	if (group && strlen(group) >= sizeof(setup.group))
		return -ENAMETOOLONG;
	if (group)
		memcpy(setup.group, group, strlen(group));
	team = ioctl(device, MUXQ_IOC_TEAM, &setup);
	return team < 0 ? -errno : team;
}

int muxq_member_join(struct muxq_member *member, int team, bool in_group)
{
	void *page;

	if (sched_getaffinity(0, sizeof(member->own), member->own))
		return -errno;
	page = mmap(NULL, sizeof(*member->page), PROT_READ, MAP_SHARED, team,
		    0);
	if (page == MAP_FAILED)
		return -errno;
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
