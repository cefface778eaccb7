// SPDX-License-Identifier: MIT
/*
 * gang: two spinning lock-step jobs, each with a rank on both of two machines. They
 * know nothing of muxq, and "muxqctl run --gang" starts them.
 */
#include <errno.h>
#include <libgen.h>
#include <math.h>
#include <muxq_sched_abi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench.h"
#include "link.h"
#include "rounds.h"
#include "services.h"

#define ROUNDS 21
#define JOBS 2
#define STEPS 1500
#define WORK_NS 400000
/* A job reads the clock so often in a step, to see when it was stopped. */
#define PIECES 8
/* How long a job runs that does nothing else, and so sees that exactly. */
#define WATCH_NS (2 * SECOND)
#define BOUNDARIES 4096

/* What a job is started with. It has these as fds 0 and 1. */
enum {
	CONTROL_FD,
	RECORD_FD
};

/* Of a boundary between slots, on the real clock. 0 where nothing was seen. */
struct boundary {
	int64_t stopped, started;
};

struct record {
	double work_rate;
	int64_t slot_ns;
	bool only_watch;
	/* Of the steps in which the job was not stopped. */
	_Atomic int64_t steps, steps_ns;
	struct boundary boundaries[BOUNDARIES];
};

static struct record *record;
static int record_fd;

static struct boundary *boundary_near(int64_t time)
{
	return &record->boundaries[(time + record->slot_ns / 2) /
				   record->slot_ns % BOUNDARIES];
}

static int64_t note_time(void)
{
	static int64_t last;
	int64_t now = clock_ns(CLOCK_REALTIME);

	if (last && now - last > record->slot_ns * 3 / 4) {
		boundary_near(last)->stopped = last;
		boundary_near(now)->started = now;
	}
	last = now;
	return now;
}

static void map_record(int fd)
{
	record = mmap(NULL, sizeof(*record), PROT_READ | PROT_WRITE, MAP_SHARED,
		      fd, 0);
	must(record != MAP_FAILED);
}

static char hear(int fd)
{
	char byte;

	must(read(fd, &byte, 1) == 1);
	return byte;
}

static void tell(int fd, char byte)
{
	must(write(fd, &byte, 1) == 1);
}

static void lock_step(int fd)
{
	char byte;

	for (int step = 0; step < STEPS; step++) {
		int64_t start = note_time(), took;

		for (int i = 0; i < PIECES; i++) {
			work(WORK_NS / PIECES);
			note_time();
		}
		tell(fd, 0);
		while (recv(fd, &byte, 1, MSG_DONTWAIT) != 1) {
			must(errno == EAGAIN);
			note_time();
		}
		took = note_time() - start;
		if (took < record->slot_ns * 3 / 4) {
			record->steps++;
			record->steps_ns += took;
		}
	}
}

void bench_gang_job(void)
{
	int fd = link_open(1 + hear(CONTROL_FD));

	map_record(RECORD_FD);
	work_rate = record->work_rate;
	tell(CONTROL_FD, 0);
	hear(CONTROL_FD);
	if (record->only_watch)
		for (int64_t end = clock_ns(CLOCK_REALTIME) + WATCH_NS;
		     note_time() < end;)
			;
	else
		lock_step(fd);
	tell(CONTROL_FD, 0);
	exit(0);
}

enum sharing {
	BACK_TO_BACK,
	GANGS,
	AGAIN, /* back to back, to show how much two runs differ anyway */
	WATCHING,
	SHORT_SLOTS,
	UNCOORDINATED,
	NR_SHARINGS,
};

static bool in_gangs(enum sharing how)
{
	return how == GANGS || how == WATCHING || how == SHORT_SLOTS;
}

/* Returns the socket that controls it, once it has met its other rank. */
static int start_job(int number, bool in_gang)
{
	char *self = realpath("/proc/self/exe", NULL), *muxqctl, name[16];
	char slot[] = { '0' + number, 0 };
	int fds[2];

	must(self && !socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds));
	if (!fork()) {
		must(dup2(fds[1], CONTROL_FD) >= 0 &&
		     dup2(record_fd, RECORD_FD) >= 0);
		must(asprintf(&muxqctl, "%s/muxqctl", dirname(strdup(self))) >
		     0);
		sprintf(name, "bench-%d", number);
		if (in_gang)
			execl(muxqctl, muxqctl, "run", "--gang", name, "--slot",
			      slot, self, "gang-job", "-", NULL);
		else
			execl(self, self, "gang-job", "-", NULL);
		must(!"exec");
	}
	close(fds[1]);
	free(self);
	tell(fds[0], number);
	hear(fds[0]);
	return fds[0];
}

/* Returns the seconds until both jobs had finished on both machines. */
static double run(int link, enum sharing how)
{
	struct muxq_slots_config slots = {
		.count = JOBS,
		.length_us = how == SHORT_SLOTS ? 10000 : 100000,
	};
	bool one_by_one = how == BACK_TO_BACK || how == AGAIN;
	int jobs[JOBS], status;
	int64_t start;

	administer(MUXQ_IOC_SET_SLOTS, &slots);
	record->slot_ns = slots.length_us * 1000LL;
	record->only_watch = how == WATCHING;
	record->steps = 0;
	record->steps_ns = 0;
	memset(record->boundaries, 0, sizeof(record->boundaries));
	for (int i = 0; i < JOBS; i++)
		jobs[i] = start_job(i, in_gangs(how));
	link_swap(link, 0);

	start = now_ns();
	for (int i = 0; i < JOBS; i++) {
		tell(jobs[i], 0);
		if (one_by_one)
			hear(jobs[i]);
	}
	for (int i = 0; i < JOBS && !one_by_one; i++)
		hear(jobs[i]);
	link_swap(link, 0);
	start = now_ns() - start;

	for (int i = 0; i < JOBS; i++)
		must(wait(&status) > 0 && !status && !close(jobs[i]));
	return (double)start / SECOND;
}

/* How far the other's clock is ahead, by the quickest of some round trips. */
static int64_t clock_error(int link)
{
	int64_t best = INT64_MAX, error = 0, theirs;

	for (int i = 0; i < 50; i++) {
		int64_t sent = clock_ns(CLOCK_REALTIME), trip;

		if (link_leads())
			tell(link, 0);
		else
			hear(link);
		theirs = clock_ns(CLOCK_REALTIME);
		if (!link_leads()) {
			must(write(link, &theirs, sizeof(theirs)) > 0);
			continue;
		}
		must(recv(link, &theirs, sizeof(theirs), MSG_WAITALL) > 0);
		trip = clock_ns(CLOCK_REALTIME) - sent;
		if (trip < best) {
			best = trip;
			error = theirs - sent - trip / 2;
		}
	}
	return error;
}

/*
 * The mean time from when one job stopped on either machine until the next had
 * started on both, over the length of a slot. Only the leader learns it.
 */
static double share_lost(int link, int64_t error)
{
	static struct boundary theirs[BOUNDARIES];
	double lost = 0, count = 0;

	if (!link_leads()) {
		must(send(link, record->boundaries, sizeof(theirs), 0) > 0);
		return 0;
	}
	must(recv(link, theirs, sizeof(theirs), MSG_WAITALL) == sizeof(theirs));
	for (int i = 0; i < BOUNDARIES; i++) {
		const struct boundary *a = &record->boundaries[i],
				      *b = &theirs[i];

		if (!a->stopped || !a->started || !b->stopped || !b->started)
			continue;
		lost += fmax(a->started - a->stopped,
			     b->started - error - a->stopped) -
			fmin(0, b->stopped - error - a->stopped);
		count++;
	}
	return lost / count / record->slot_ns;
}

enum {
	SECONDS,
	RATIO,
	STEP_US,
	OVER_STEPS,
	LOST,
	CLOCK_ERROR_US
};

void bench_gang(void)
{
	static const char *const names[] = {
		"back to back",	  "100 ms slots", "back to back again",
		"clock watchers", "10 ms slots",  "uncoordinated"
	};
	static struct rounds rounds[NR_SHARINGS];
	int link = link_open(0);

	record_fd = memfd_create("record", MFD_CLOEXEC);
	must(usable_cpus() == 1 && !ftruncate(record_fd, sizeof(*record)));
	map_record(record_fd);
	work_calibrate();
	record->work_rate = work_rate;

	for (int round = 0; round < ROUNDS; round++) {
		const double *first = rounds[BACK_TO_BACK].figures[round];

		for (int how = 0; how < NR_SHARINGS; how++) {
			double *figures = next_round(&rounds[how]);
			bool gangs = in_gangs(how);
			double seconds = run(link, how);
			int64_t error = clock_error(link);
			double step = how == WATCHING || how == UNCOORDINATED ?
					      NAN :
					      (double)record->steps_ns /
						      record->steps / SECOND;

			figures[STEP_US] = step * 1e6;
			figures[OVER_STEPS] = seconds / (JOBS * STEPS * step);
			figures[SECONDS] = seconds;
			figures[RATIO] = how == WATCHING ?
						 NAN :
						 seconds / first[SECONDS];
			figures[LOST] = gangs ? share_lost(link, error) : NAN;
			figures[CLOCK_ERROR_US] = gangs ? llabs(error) / 1e3 :
							  NAN;
		}
		if (link_leads())
			progress(
				"round %d of %d: %.2f and %.2f s back to back, %.2f s in gangs, %.3f of their steps",
				round + 1, ROUNDS, first[SECONDS],
				rounds[AGAIN].figures[round][SECONDS],
				rounds[GANGS].figures[round][SECONDS],
				rounds[GANGS].figures[round][OVER_STEPS]);
	}
	if (!link_leads())
		return;

	table(COLUMNS("seconds", "over back to back", "us a step",
		      "over its own steps", "share of a slot lost",
		      "clock error us"),
	      "Two lock-step jobs");
	for (int how = 0; how < NR_SHARINGS; how++)
		median_row(names[how], &rounds[how]);
	result("time_vs_back_to_back", median(&rounds[GANGS], RATIO));
	result("time_vs_own_steps", median(&rounds[GANGS], OVER_STEPS));
	result("switch_share", median(&rounds[WATCHING], LOST));
}
