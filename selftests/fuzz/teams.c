// SPDX-License-Identifier: MIT
/* Steps on scheduling: teams, their workers, and jobs. */
#include <sys/mman.h>

#include "fuzz.h"

static int team_create(struct dice *d, int fd)
{
	struct muxq_team_setup setup = {};
	uint32_t kind = roll(d, 5);

	if (kind)
		(kind <= 2 ? setup.group : setup.gang)[0] = 'a' + kind % 2;
	if (!kind || !roll(d, 3))
		setup.flags = MUXQ_TEAM_COSCHED;
	return call(d, fd, MUXQ_IOC_TEAM, &setup);
}

static int some_team(struct dice *d, bool fresh)
{
	struct queue *q = some_queue(d);

	if (q->team > 0 && !fresh)
		return q->team;
	if (q->team > 0)
		close(q->team);
	q->team = team_create(&(struct dice){ d->step, 12 }, q->raw.fd);
	return q->team;
}

void do_team(struct dice *d)
{
	some_team(d, true);
}

void do_worker(struct dice *d)
{
	static __thread struct muxq_worker_page *page;
	struct muxq_sleep sleep = { .max = 1 };
	int team = some_team(d, false);
	uint64_t cpus = 3;
	void *joined;

	joined = mmap(NULL, getpagesize(),
		      roll(d, 16) ? PROT_READ : PROT_READ | PROT_WRITE,
		      MAP_SHARED, team, 0);
	if (joined != MAP_FAILED)
		page = joined;

	switch (roll(d, 10)) {
	case 0:
		call_with(d, team, MUXQ_IOC_WORKER_LEAVE, 0);
		break;
	case 1:
		munmap(page, getpagesize());
		page = NULL;
		break;
	case 2:
		sched_setaffinity(0, sizeof(cpus), (void *)&cpus);
		call_with(d, team, MUXQ_IOC_WORKER_UNPINNED, 0);
		break;
	default:
		sleep.deadline_ns = deadline(d);
		call(d, team, MUXQ_IOC_WORKER_WAIT, &sleep);
		if (page && page->flags & MUXQ_WORKER_PIN && roll(d, 4)) {
			cpus = 1ULL << page->cpu;
			sched_setaffinity(0, sizeof(cpus), (void *)&cpus);
		}
		take_events(some_queue(d), d);
	}
}

void do_follow(struct dice *d)
{
	struct muxq_follow follow = { .cgroup = cgroup };
	int fd = some_queue(d)->raw.fd;
	uint32_t kind = roll(d, 4);

	(kind < 2 ? follow.group : follow.gang)[0] = 'a' + kind % 2;
	follow.flags = roll(d, 4) ? 0 : roll(d, 4);
	call(d, fd, MUXQ_IOC_FOLLOW, &follow);
	call_with(d, fd, MUXQ_IOC_SWEEP, 0);
}

/* Were one of these let through, the parent would find its settings gone. */
void do_administer(struct dice *d)
{
	int fd = some_queue(d)->raw.fd;

	call(d, fd, MUXQ_IOC_SET_GROUP,
	     &(struct muxq_group_config){ "b", .flags = MUXQ_GROUP_REMOVE });
	call(d, fd, MUXQ_IOC_SET_GANG,
	     &(struct muxq_gang_config){ "b", .flags = MUXQ_GANG_REMOVE });
}
