// SPDX-License-Identifier: MIT
/* kv: muxq-kv under redis-benchmark, on each backend. Run it at the top. */
#include <err.h>
#include <math.h>
#include <muxq.h>
#include <stdio.h>
#include <stdlib.h>

#include "bench.h"
#include "rounds.h"

#define REQUESTS 10000

/* The script's last line is the counter, which must show every request. */
static const char script[] =
	"bash -ec '. tools/programs/kv/server.sh; kv_start; "
	"redis-benchmark -p $kv_port -c 50 -n %d -t incr --csv 2>/dev/null; "
	"redis-cli -p $kv_port get counter:__rand_int__; kv_stop'";

/* The server is the module's only user, so the totals are its own. */
static void read_totals(double totals[NR_SERVERS + 1])
{
	totals[0] = read_key("/sys/kernel/muxq/served_by_callback", "");
	totals[1] = read_key("/sys/kernel/muxq/served_by_worker", "");
	totals[2] = read_key("/sys/kernel/muxq/served_by_muxer", "");
	totals[NR_SERVERS] = read_key("/sys/kernel/muxq/waits", "") +
			     read_key("/sys/kernel/muxq/kicks", "");
}

static void run(const struct entrant *entrant, double *figures)
{
	enum contender_id id = entrant->id;
	bool kernel = contenders[id].backend == MUXQ_BACKEND_KERNEL;
	double before[NR_SERVERS + 1], after[NR_SERVERS + 1], events = 0;
	char command[sizeof(script) + 16];
	int64_t busy = busy_ns();
	FILE *output;
	long counter;

	setenv("MUXQ_BACKEND", kernel ? "kernel" : "epoll", 1);
	setenv("MUXQ_POLICY", id == MUXQ_ALWAYS ? "always" : "auto", 1);
	sprintf(command, script, REQUESTS);

	read_totals(before);
	output = popen(command, "re");
	if (!output ||
	    fscanf(output, "%*[^\n] \"INCR\",\"%lf%*[^\n] %ld", &figures[RATE],
		   &counter) != 2 ||
	    pclose(output))
		errx(1, "muxq-kv or redis-benchmark failed");
	if (counter < REQUESTS)
		errx(1, "wrong reply: the counter is %ld", counter);
	read_totals(after);

	figures[CPU_US] = (busy_ns() - busy) / 1e3 / REQUESTS;
	for (int i = 0; i < NR_SERVERS; i++)
		events += after[i] - before[i];
	events = kernel ? events : NAN;
	for (int i = 0; i < NR_SERVERS; i++)
		figures[SHARES + i] = 100 * (after[i] - before[i]) / events;
	figures[SWITCHES] = NAN;
	figures[CALLS] = (after[NR_SERVERS] - before[NR_SERVERS]) / events;
}

void bench_kv(void)
{
	static struct entrant entrants[] = {
		{ .id = MUXQ_AUTO },
		{ .id = MUXQ_ALWAYS },
		{ .id = MUXQ_EPOLL },
	};

	timed_rounds("INCR from 50 clients", entrants, ARRAY_SIZE(entrants),
		     MAX_ROUNDS, run);
	result("rate_vs_epoll_backend",
	       ratio_to_best(entrants, entrants + 2, 1));
}
