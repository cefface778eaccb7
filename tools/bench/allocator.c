// SPDX-License-Identifier: MIT
/*
 * allocator: the counted part of cores. Workers compute without end, and whatever
 * they do not get of the CPU has gone on timers, periods and switches.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "bench.h"
#include "services.h"

#define SLICE_NS 10000
#define INTERVAL (2 * SECOND)

static atomic_bool ending;

static unsigned int compute(struct muxq *q, const struct muxq_event *event,
			    void *arg)
{
	struct service *service = arg;

	while (!ending) {
		work(SLICE_NS);
		service->done++;
	}
	return 0;
}

static long total_done(const struct service *services, int count)
{
	long done = 0;

	while (count--)
		done += services[count].done;
	return done;
}

/* With no groups, one worker runs unscheduled. */
static double rate_with(int groups)
{
	int count = groups ?: 1;
	struct service *services = zalloc(count, sizeof(*services));
	char(*names)[32] = zalloc(count, sizeof(*names));
	double rate;

	ending = false;
	for (int i = 0; i < count; i++) {
		if (groups) {
			sprintf(names[i], "bench-%d", i);
			group_set(names[i], 0);
		}
		services[i] = (struct service){
			.handle = compute,
			.group = names[i],
			.workers = 1,
		};
		service_start(&services[i]);
		must(!muxq_post(services[i].queue, 0, 0));
	}
	settle();
	rate = -total_done(services, count);
	sleep_until(now_ns() + INTERVAL);
	rate += total_done(services, count);

	ending = true;
	for (int i = 0; i < count; i++) {
		service_stop(&services[i]);
		if (groups)
			group_set(names[i], -1);
	}
	free(services);
	free(names);
	return rate;
}

void bench_allocator(void)
{
	static const int sizes[] = { 1, 2, 16, 100 };
	double alone, worst = 0;

	work_calibrate();
	manage_cpus(1);
	set_realtime(2);
	alone = rate_with(0);
	table(COLUMNS("share of a CPU", "ns a period"),
	      "What the allocator costs, by groups that want one core");
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		double share = 1 - rate_with(sizes[i]) / alone;
		char name[16];

		sprintf(name, "%d", sizes[i]);
		row(name, (double[]){ share, share * 10 * MS });
		worst = fmax(worst, share);
	}
	manage_cpus(0);
	result("allocator_cpu_share", worst);
}
