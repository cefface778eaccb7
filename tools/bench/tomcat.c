// SPDX-License-Identifier: MIT
/* tomcat: a small servlet on muxq's connector and on the NIO one. Run it at the top. */
#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "bench.h"
#include "clients.h"
#include "rounds.h"

#define ROUNDS 9
#define RUN_NS (2 * SECOND)
#define HELLO "Hello, world!\n"
#define SLOW_EVERY 10
/* A server is warm once it compiles for less than this part of the time. */
#define WARM 0.02

/* Two processes, so that neither connector's code is compiled for the other's classes too. */
struct jvm {
	const char *arguments;
	pid_t pid;
	FILE *pipe;
};

static struct jvm ours = {
	.arguments =
		"org.muxq.tomcat.Http11MuxqProtocol backend=kernel backend=epoll",
};

static struct jvm stock = {
	.arguments =
		"HTTP/1.1 maxThreads=2 maxThreads=4 maxThreads=16 maxThreads=200",
};

enum {
	MODULE,
	EPOLL_BACKEND,
	NIO,
	NR_CONNECTORS = NIO + 4
};

static struct connector {
	const char *name;
	struct jvm *jvm;
	struct http_clients *clients;
} connectors[NR_CONNECTORS] = {
	{ .name = "muxq, 200", .jvm = &ours },
	{ .name = "muxq on epoll, 200", .jvm = &ours },
	{ .name = "NIO, 2", .jvm = &stock },
	{ .name = "NIO, 4", .jvm = &stock },
	{ .name = "NIO, 16", .jvm = &stock },
	{ .name = "NIO, 200", .jvm = &stock },
};

enum {
	PER_SECOND,
	SERVER_US,
	MACHINE_US,
	ALL_SWITCHES,
	P50_MS,
	P99_MS,
	NR_COLUMNS
};

static long answer(struct jvm *jvm)
{
	long number;

	if (fscanf(jvm->pipe, "%ld", &number) == 1)
		return number;
	shutdown(fileno(jvm->pipe), SHUT_WR);
	while ((number = getc(jvm->pipe)) != EOF)
		putc(number, stderr);
	errx(1, "Tomcat has ended");
}

static void start(struct jvm *jvm)
{
	char *command;
	int ends[2];

	must(asprintf(
		     &command,
		     "exec java -Xms512m -Xmx512m -XX:+UseParallelGC -XX:+AlwaysPreTouch -XX:ErrorFile=build/bench/tomcat.crash -cp %s TomcatServer %s",
		     "build/java/bench:build/lib/muxq-tomcat.jar:/usr/share/java/tomcat10-embed-core.jar:/usr/share/java/tomcat10-annotations-api.jar",
		     jvm->arguments) > 0);
	must(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends));
	jvm->pid = fork();
	must(jvm->pid >= 0);
	if (!jvm->pid) {
		dup2(ends[1], STDIN_FILENO);
		dup2(ends[1], STDOUT_FILENO);
		execlp("sh", "sh", "-c", command, NULL);
		_exit(1);
	}
	close(ends[1]);
	jvm->pipe = fdopen(ends[0], "r");
	free(command);
}

static void measure(const struct connector *connector,
		    const struct http_load *load, double figures[NR_COLUMNS])
{
	long switches = read_key("/proc/stat", "ctxt");
	int64_t server = server_ns(connector->jvm->pid), busy = busy_ns(),
		begin = now_ns();
	struct http_outcome outcome = http_run(connector->clients, load);
	double count = outcome.requests;

	figures[PER_SECOND] = count * SECOND / (now_ns() - begin);
	figures[SERVER_US] =
		(server_ns(connector->jvm->pid) - server) / count / 1e3;
	figures[MACHINE_US] = (busy_ns() - busy) / count / 1e3;
	figures[ALL_SWITCHES] =
		(read_key("/proc/stat", "ctxt") - switches) / count;
	figures[P50_MS] = outcome.p50_ms;
	figures[P99_MS] = outcome.p99_ms;
}

static long compiled_ms(struct jvm *jvm)
{
	must(write(fileno(jvm->pipe), "\n", 1) == 1);
	return answer(jvm);
}

/* With each kind of load, since code that meets a new kind is compiled again. */
static void warm_up(struct jvm *jvm)
{
	double figures[NR_COLUMNS], share;

	do {
		long compiled = compiled_ms(jvm);
		int64_t begin = now_ns();

		for (int i = 0; now_ns() - begin < 15 * SECOND; i++) {
			const struct connector *connector =
				&connectors[i % NR_CONNECTORS];
			struct http_load load = { .ns = RUN_NS };

			if (connector->jvm != jvm)
				continue;
			measure(connector, &load, figures);
			load = (struct http_load){ figures[PER_SECOND] / 3,
						   RUN_NS / 20, SLOW_EVERY };
			http_run(connector->clients, &load);
		}
		share = (double)(compiled_ms(jvm) - compiled) * MS /
			(now_ns() - begin);
		progress(
			"warming up: %.0f a second, compiling %.0f%% of the time",
			figures[PER_SECOND], 100 * share);
	} while (share > WARM);
}

/* The connectors alternate, so that a change in the host's speed meets them all. */
static void compare(const char *title, const struct http_load *load,
		    struct rounds rounds[NR_CONNECTORS])
{
	for (int round = 0; round < ROUNDS; round++)
		for (int i = 0; i < NR_CONNECTORS; i++)
			measure(&connectors[i], load, next_round(&rounds[i]));

	table(COLUMNS("a second", "server us", "with client", "switches",
		      "p50 ms", "p99 ms"),
	      "%s", title);
	for (int i = 0; i < NR_CONNECTORS; i++)
		median_row(connectors[i].name, &rounds[i]);
}

static double ratio_to_best_nio(const struct rounds *rounds, int column)
{
	int best = NIO;

	for (int i = NIO; i < NR_CONNECTORS; i++)
		if (median(&rounds[i], column) < median(&rounds[best], column))
			best = i;
	return median_ratio(&rounds[MODULE], &rounds[best], column);
}

void bench_tomcat(void)
{
	static struct rounds saturated[NR_CONNECTORS], part[NR_CONNECTORS],
		blocking[NR_CONNECTORS];
	struct http_load load = { .ns = RUN_NS };

	start(&ours);
	start(&stock);
	for (int i = 0; i < NR_CONNECTORS; i++)
		connectors[i].clients = http_connect(answer(connectors[i].jvm),
						     "/", HELLO, strlen(HELLO));
	warm_up(&ours);
	warm_up(&stock);

	compare("Saturated, by threads", &load, saturated);
	for (int i = NIO; i < NR_CONNECTORS; i++)
		load.rate =
			fmax(load.rate, median(&saturated[i], PER_SECOND) / 3);
	compare("At a third of NIO's best rate", &load, part);
	load.slow_every = SLOW_EVERY;
	compare("The same, where one request in ten sleeps 20 ms", &load,
		blocking);

	result("part_load_cpu_vs_stock", ratio_to_best_nio(part, SERVER_US));
	result("saturated_cpu_vs_stock",
	       ratio_to_best_nio(saturated, SERVER_US));
	result("blocking_p99_vs_stock", ratio_to_best_nio(blocking, P99_MS));
	result("module_cpu_vs_epoll_backend",
	       median_ratio(&saturated[MODULE], &saturated[EPOLL_BACKEND],
			    SERVER_US));
}
