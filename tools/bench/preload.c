// SPDX-License-Identifier: MIT
/* preload: what "muxqctl run" adds to a program's waits. Run it at the top. */
#include <err.h>
#include <netinet/in.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench.h"

#define MUXQCTL "build/bin/muxqctl"
#define GROUP "muxq-bench"
/* Set in the copy of this program that makes the echoes. */
#define CHILD "MUXQ_BENCH_ECHOES"

#define REDIS_PORT 6391
#define REDIS_CLIENTS 32
#define REDIS_REQUESTS 8192

enum {
	BUSY,
	SLEEPING,
	REDIS_ONE,
	REDIS_MANY,
	NR_CASES
};

enum {
	PLAIN,
	IN_GROUP,
	COSCHED,
	BOTH,
	NR_SETTINGS
};

static const struct setting {
	const char *name, *prefix;
	const char *workers; /* the file that must show the program's thread */
} settings[NR_SETTINGS] = {
	[PLAIN] = { "no preload", "env" },
	[IN_GROUP] = { "--group", MUXQCTL " run --group " GROUP,
		       "/sys/kernel/muxq/groups/" GROUP "/workers" },
	[COSCHED] = { "--cosched", MUXQCTL " run --cosched",
		      "/sys/kernel/muxq/cosched/workers" },
	[BOTH] = { "both", MUXQCTL " run --cosched --group " GROUP,
		   "/sys/kernel/muxq/groups/" GROUP "/workers" },
};

static const struct setting *setting;

/* Reads the clock at each end of a run, when the server must be a worker. */
static int64_t meter(void)
{
	if (setting->workers && read_key(setting->workers, "") < 1)
		errx(1, "the server is not managed under %s", setting->name);
	return now_ns();
}

/* The floor is measured before any wait, and so outside the team. */
static int64_t echo_meter(void)
{
	static int readings;

	return readings++ % 4 < 2 ? now_ns() : meter();
}

/* One wait for each echo. */
static void print_echoes(void)
{
	struct echo_case c = { echo_meter, ECHOES, .ready = 1,
			       .batch = MAX_BATCH };

	printf("%f\n", echo_cost(EPOLL_SHARDED, &c).added);
	c.sleeping = true;
	printf("%f\n", echo_cost(EPOLL_SHARDED, &c).added);
}

static void measure_echoes(double *costs)
{
	char command[256];
	FILE *output;

	sprintf(command, CHILD "=%td %s /proc/%d/exe preload -",
		setting - settings, setting->prefix, getpid());
	output = popen(command, "re");
	if (!output ||
	    fscanf(output, "%lf %lf", &costs[BUSY], &costs[SLEEPING]) != 2 ||
	    pclose(output))
		errx(1, "the echoes failed under %s", setting->name);
}

/* Debian's redis-tools has the server too, under another name. */
static pid_t redis_start(void)
{
	char command[256];
	pid_t pid;

	sprintf(command,
		"exec %s bash -c 'exec -a redis-server redis-check-rdb --port %d --bind 127.0.0.1 --save \"\" >/dev/null'",
		setting->prefix, REDIS_PORT);
	pid = fork();
	must(pid >= 0);
	if (!pid) {
		execl("/bin/sh", "sh", "-c", command, NULL);
		_exit(127);
	}
	return pid;
}

static int redis_connect(pid_t server)
{
	struct sockaddr_in address = {
		.sin_family = AF_INET,
		.sin_port = htons(REDIS_PORT),
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};

	for (;;) {
		int fd = socket(AF_INET, SOCK_STREAM, 0);

		if (waitpid(server, NULL, WNOHANG))
			errx(1, "Redis did not start");
		if (!connect(fd, (void *)&address, sizeof(address)))
			return fd;
		close(fd);
		sleep_until(now_ns() + 100 * MS);
	}
}

static void redis_exchange(const int *fds, int clients, int requests)
{
	static const char request[] = "SET key value\r\n", ok[] = "+OK\r\n";
	char reply[sizeof(ok)] = "";

	for (int done = 0; done < requests; done += clients) {
		for (int i = 0; i < clients; i++)
			must(send(fds[i], request, strlen(request), 0) > 0);
		for (int i = 0; i < clients; i++)
			if (recv(fds[i], reply, strlen(ok), MSG_WAITALL) <= 0 ||
			    strcmp(reply, ok))
				errx(1, "wrong reply");
	}
}

static void set_policy(int policy, int priority)
{
	must(!sched_setscheduler(0, policy, &(struct sched_param){ priority }));
}

static double redis_cost(const int *fds, int clients)
{
	int64_t start;

	settle();
	redis_exchange(fds, clients, REDIS_REQUESTS / 8);
	start = meter();
	redis_exchange(fds, clients, REDIS_REQUESTS);
	return (double)(meter() - start) / REDIS_REQUESTS;
}

static void measure_redis(double *costs)
{
	pid_t server = redis_start();
	int fds[REDIS_CLIENTS];

	for (int i = 0; i < REDIS_CLIENTS; i++)
		fds[i] = redis_connect(server);
	/*
	 * A worker's priority would change who runs when, and that costs more than
	 * the preload. So Redis always sleeps after one request, or finds all 32 ready.
	 */
	set_policy(SCHED_IDLE, 0);
	costs[REDIS_ONE] = redis_cost(fds, 1);
	set_policy(SCHED_FIFO, 2);
	costs[REDIS_MANY] = redis_cost(fds, REDIS_CLIENTS);
	set_policy(SCHED_OTHER, 0);
	for (int i = 0; i < REDIS_CLIENTS; i++)
		close(fds[i]);
	must(!kill(server, SIGTERM) && waitpid(server, NULL, 0) == server);
}

static void group_remove(void)
{
	if (system(MUXQCTL " group remove " GROUP " && " MUXQCTL
			   " group cpus none"))
		warnx("the group " GROUP " is left behind");
}

static void group_make(void)
{
	if (system("! grep -q . /sys/kernel/muxq/cores/cpus"))
		errx(1, "this needs a machine with no managed CPUs");
	if (system(MUXQCTL
		   " group cpus $(cat /sys/devices/system/cpu/online) && " MUXQCTL
		   " group set " GROUP " --cores 1"))
		exit(1);
	atexit(group_remove);
}

void bench_preload(void)
{
	static const char *const columns[] = {
		"busy wait",
		"sleeping wait",
		"Redis, 1 client",
		"Redis, 32 clients",
		NULL,
	};
	double costs[NR_SETTINGS][NR_CASES];
	const char *child = getenv(CHILD);
	char title[64];

	if (child) {
		setting = &settings[(unsigned int)atoi(child) % NR_SETTINGS];
		print_echoes();
		exit(0);
	}
	group_make();
	for (int s = 0; s < NR_SETTINGS; s++) {
		setting = &settings[s];
		progress("%s", setting->name);
		measure_echoes(costs[s]);
		measure_redis(costs[s]);
	}

	sprintf(title, "A wait, or a whole request, in %s", clock_unit());
	table(title, columns);
	for (int s = 0; s < NR_SETTINGS; s++)
		row(settings[s].name, costs[s]);
	sprintf(title, "Added by the preload, in %s", clock_unit());
	table(title, columns);
	for (int s = IN_GROUP; s < NR_SETTINGS; s++) {
		for (int c = 0; c < NR_CASES; c++)
			costs[s][c] -= costs[PLAIN][c];
		row(settings[s].name, costs[s]);
	}
	result("busy_wait_added", costs[IN_GROUP][BUSY]);
	result("sleeping_wait_added", costs[IN_GROUP][SLEEPING]);
}
