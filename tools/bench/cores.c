// SPDX-License-Identifier: MIT
/* cores: what groups gain over pinning, and what they keep beside a flood. */
#include <math.h>
#include <muxq_sched_abi.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "bench.h"
#include "rounds.h"
#include "services.h"

#define ROUNDS 7
#define JOB_NS (MS / 2)
#define BURST_NS (100 * MS)
#define BURSTS 10
#define FLOOD_THREADS 16
#define REQUESTS 1000
#define REQUEST_GAP_NS (10 * MS)

/* Each job is followed by another, until the time in its token. */
static unsigned int burst_job(struct muxq *q, const struct muxq_event *event,
			      void *arg)
{
	struct service *service = arg;

	if (now_ns() >= (int64_t)event->token)
		return 0;
	work(event->value);
	service->done++;
	muxq_post(q, event->token, event->value);
	return 0;
}

static void start_burst(struct service *service, int64_t until, int64_t job_ns)
{
	for (int i = 0; i < 4 * service->workers; i++)
		must(!muxq_post(service->queue, until, job_ns));
}

enum sharing {
	GROUPS,
	PINNED,
	LINUX,
	WEIGHTS,
	LEAST_WEIGHT,
	IDLE,
	FOLLOWED,
	ALONE,
	NR_SHARINGS,
};

static const char *const names[] = {
	"muxq groups",	    "pinned",
	"plain Linux",	    "weights 10000, 100",
	"weights 10000, 1", "10000 and cpu.idle",
	"followed cgroups", "alone",
};

static double bursts_rate(enum sharing how)
{
	struct service services[2];
	int64_t start;

	for (int i = 0; i < 2; i++) {
		services[i] = (struct service){
			.handle = burst_job,
			.group = how != GROUPS ? NULL :
				 i	       ? "bench-b" :
						 "bench-a",
			.workers = how == PINNED ? 1 : 2,
			.pinned = how == PINNED,
			.cpu = i,
		};
		service_start(&services[i]);
	}
	start = now_ns() + BURST_NS;
	for (int i = 0; i <= BURSTS; i++) {
		sleep_until(start + i * BURST_NS);
		if (i < BURSTS)
			start_burst(&services[i % 2],
				    start + (i + 1) * BURST_NS, JOB_NS);
	}
	for (int i = 0; i < 2; i++)
		service_stop(&services[i]);
	return (double)(services[0].done + services[1].done) * SECOND /
	       (BURSTS * BURST_NS);
}

/* Prints the median, the least and the most. */
static void spread_row(enum sharing how, const struct rounds *all, int figure)
{
	row(names[how], (double[]){ median(&all[how], figure),
				    rounds_quantile(&all[how], figure, 0),
				    rounds_quantile(&all[how], figure, 1) });
}

static double throughput_ratio(void)
{
	static struct rounds rates[LINUX + 1];

	for (int round = 0; round < ROUNDS; round++)
		for (int how = GROUPS; how <= LINUX; how++)
			*next_round(&rates[how]) = bursts_rate(how);
	table(COLUMNS("jobs a second", "least", "most"),
	      "Two services with alternating bursts");
	for (int how = GROUPS; how <= LINUX; how++)
		spread_row(how, rates, 0);
	return median_ratio(&rates[GROUPS], &rates[PINNED], 0);
}

struct flood {
	struct service service;
	int64_t job_ns;
};

static void run_flood(void *arg)
{
	struct flood *flood = arg;

	service_start(&flood->service);
	start_burst(&flood->service, INT64_MAX, flood->job_ns);
}

static pid_t start_flood(const char *group, int64_t job_ns, const char *cgroup)
{
	struct flood flood = {
		.service = { .handle = burst_job,
			     .group = group,
			     .workers = FLOOD_THREADS },
		.job_ns = job_ns,
	};

	return start_process(run_flood, &flood, cgroup);
}

static unsigned int answer(struct muxq *q, const struct muxq_event *event,
			   void *arg)
{
	char request[REQUEST_SIZE];
	int fd = event->token;

	while (recv(fd, request, sizeof(request), 0) == sizeof(request)) {
		work(JOB_NS);
		must(send(fd, request, sizeof(request), 0) == sizeof(request));
	}
	return 0;
}

enum {
	P50_MS,
	P99_MS
};

struct light {
	struct service service;
	struct job *connection;
	double latencies_ms[REQUESTS];
};

static void run_light(void *arg)
{
	struct light *light = arg;

	service_start(&light->service);
	must(!muxq_add(light->service.queue, light->connection->fd, POLLIN,
		       light->connection->fd, NULL));
}

static void *collect(void *arg)
{
	struct light *light = arg;

	set_realtime(2);
	for (int i = 0; i < REQUESTS; i++) {
		int64_t due = reply_receive(light->connection);

		light->latencies_ms[i] = (double)(now_ns() - due) / MS;
	}
	return NULL;
}

static void make_cgroups(enum sharing how)
{
	cgroup_make("light");
	cgroup_make("flood");
	if (how == FOLLOWED) {
		cgroup_follow("light", "bench-a");
		cgroup_follow("flood", "bench-b");
		return;
	}
	cgroup_write("light", "cpu.weight", "10000");
	cgroup_write("flood", how == IDLE ? "cpu.idle" : "cpu.weight",
		     how == WEIGHTS ? "100" : "1");
}

static void remove_cgroups(void)
{
	cgroup_remove("light");
	cgroup_remove("flood");
}

/* The client stands for another machine, so nothing here may keep it waiting. */
static void light_latency(enum sharing how, int round, double *figures)
{
	struct light light = {
		.service.handle = answer,
		.service.group = how == GROUPS ? "bench-a" : NULL,
		.service.workers = 2,
		.connection = jobs_open(1, 0, NULL),
	};
	unsigned short seed[3] = { 1, 2, round };
	bool in_cgroups = how >= WEIGHTS && how <= FOLLOWED;
	pid_t server, flood = 0;
	pthread_t collector;
	int64_t due;

	if (in_cgroups)
		make_cgroups(how);
	server = start_process(run_light, &light, in_cgroups ? "light" : NULL);
	if (how != ALONE)
		flood = start_flood(how == GROUPS ? "bench-b" : NULL, JOB_NS,
				    in_cgroups ? "flood" : NULL);
	collector = spawn(collect, &light);
	due = now_ns() + SECOND / 2;
	for (int i = 0; i < REQUESTS; i++) {
		due -= REQUEST_GAP_NS * log(1 - erand48(seed));
		sleep_until(due);
		request_send(light.connection, due, 0);
	}
	pthread_join(collector, NULL);

	stop_process(server);
	if (flood)
		stop_process(flood);
	if (in_cgroups)
		remove_cgroups();
	jobs_free(light.connection, 1);
	figures[P50_MS] = quantile(light.latencies_ms, REQUESTS, 0.5);
	figures[P99_MS] = quantile(light.latencies_ms, REQUESTS, 0.99);
}

static void compare_latencies(struct rounds latencies[NR_SHARINGS])
{
	static const enum sharing order[] = { ALONE, GROUPS,  FOLLOWED,
					      LINUX, WEIGHTS, LEAST_WEIGHT,
					      IDLE };

	for (int round = 0; round < ROUNDS; round++) {
		progress("latency, round %d of %d", round + 1, ROUNDS);
		for (size_t i = 0; i < ARRAY_SIZE(order); i++)
			light_latency(order[i], round,
				      next_round(&latencies[order[i]]));
	}
	for (int figure = P50_MS; figure <= P99_MS; figure++) {
		table(COLUMNS("median", "least", "most"),
		      "A light service beside a flood: p%d in ms",
		      figure == P50_MS ? 50 : 99);
		for (size_t i = 0; i < ARRAY_SIZE(order); i++)
			spread_row(order[i], latencies, figure);
	}
}

static double billed_per_used(long *billed, long *used)
{
	long billed_before = *billed, used_before = *used;

	*billed = read_key("/sys/kernel/muxq/groups/bench-b/entitled_ns", "") +
		  read_key("/sys/kernel/muxq/groups/bench-b/borrowed_ns", "");
	*used = read_key(CGROUPS "muxq-bench-flood/cpu.stat", "usage_usec");
	return (*billed - billed_before) / 1e3 / (*used - used_before);
}

/* The worst of some windows of two seconds, for a thread pool that is in no group itself. */
static double bill_error(void)
{
	long billed = 0, used = 0;
	double worst = 0;
	pid_t flood;

	make_cgroups(FOLLOWED);
	flood = start_flood(NULL, JOB_NS, "flood");
	sleep_until(now_ns() + SECOND);
	billed_per_used(&billed, &used);
	for (int round = 0; round < ROUNDS; round++) {
		sleep_until(now_ns() + 2 * SECOND);
		worst = fmax(worst, fabs(billed_per_used(&billed, &used) - 1));
	}
	stop_process(flood);
	remove_cgroups();
	return worst;
}

static _Atomic int64_t met_at;

/* Two of these end only when both run at once. */
static unsigned int meet(struct muxq *q, const struct muxq_event *event,
			 void *arg)
{
	struct service *service = arg;

	if (++service->done % 2 == 0)
		met_at = now_ns();
	while (service->done % 2)
		;
	return 0;
}

/* The flood has borrowed both cores, and each of its jobs lasts five periods. */
static double periods_to_entitlement(void)
{
	struct service service = {
		.handle = meet,
		.group = "bench-a",
		.workers = 2,
	};
	double periods[500], period = MUXQ_PERIOD_DEFAULT_US * 1e3;
	pid_t flood;

	group_set("bench-b", 0);
	group_set("bench-a", 2);
	flood = start_flood("bench-b", 5 * period, NULL);
	service_start(&service);
	for (size_t i = 0; i < ARRAY_SIZE(periods); i++) {
		int64_t due = now_ns() + 2 * period + drand48() * period;

		sleep_until(due);
		met_at = 0;
		must(!muxq_post(service.queue, 0, 0) &&
		     !muxq_post(service.queue, 0, 0));
		while (!met_at)
			sleep_until(now_ns() + period);
		periods[i] = (met_at - due) / period;
	}
	service_stop(&service);
	stop_process(flood);

	table(COLUMNS("p50", "p99", "most"),
	      "Periods until a group has both its cores back");
	row(names[GROUPS],
	    (double[]){ quantile(periods, ARRAY_SIZE(periods), 0.5),
			quantile(periods, ARRAY_SIZE(periods), 0.99),
			quantile(periods, ARRAY_SIZE(periods), 1) });
	return quantile(periods, ARRAY_SIZE(periods), 0.99);
}

void bench_cores(void)
{
	static struct rounds latencies[NR_SHARINGS];
	double throughput, error, periods, to_best = 0;

	must(usable_cpus() == 2);
	work_calibrate();
	manage_cpus(2);
	group_set("bench-a", 1);
	group_set("bench-b", 1);
	set_realtime(2);

	throughput = throughput_ratio();
	error = bill_error();
	compare_latencies(latencies);
	for (int how = WEIGHTS; how <= IDLE; how++)
		to_best = fmax(to_best, median_ratio(&latencies[GROUPS],
						     &latencies[how], P99_MS));
	periods = periods_to_entitlement();

	group_set("bench-a", -1);
	group_set("bench-b", -1);
	manage_cpus(0);
	result("throughput_vs_static", throughput);
	result("entitled_p99_vs_alone",
	       median_ratio(&latencies[GROUPS], &latencies[ALONE], P99_MS));
	result("entitled_p99_vs_cpu_weight", to_best);
	result("bill_error", error);
	result("periods_to_entitlement", periods);
}
