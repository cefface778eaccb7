// SPDX-License-Identifier: MIT
/*
 * A gang's launcher stays beside its job, and tells the module whether that has
 * work. The module freezes and thaws the job, for as long as we live.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "muxqctl.h"

#define MS 1000000LL
#define SECOND (1000 * MS)
/* A job that uses less than one part in this of a CPU is idle. */
#define BUSY_ONE_IN 20
#define LOOK_MIN_MS 5
#define LOOK_MAX_MS 100
#define BUSY_LOOK_MS 200

struct launcher {
	struct cgroup cgroup;
	int team, signals;
	int run_time; /* the gang's run_ns in sysfs */
	pid_t child; /* or 0, if another started the job */
	bool busy;
	int busy_looks; /* in a row */
	unsigned long clock; /* for reports */
	int64_t slot_ns, refreshed_at;
	/* At the last look: the time, the gang's run time, the job's CPU time. */
	int64_t looked_at, run_ns, cpu_ns;
};

static int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

static void report(struct launcher *l)
{
	uint64_t us = MUXQ_SLOT_DEFAULT_US;

	if (!l->slot_ns || now_ns() - l->refreshed_at > 5 * SECOND) {
		read_number(&us, SYSFS "/slots/length_us");
		l->slot_ns = us * 1000;
		l->clock = muxq_clock_report();
		l->refreshed_at = now_ns();
	}
	if (ioctl(l->team, MUXQ_IOC_GANG_REPORT,
		  l->clock | (l->busy ? MUXQ_GANG_REPORT_BUSY : 0)))
		die("cannot report to the module: %m");
}

static int64_t gcd(int64_t a, int64_t b)
{
	return b ? gcd(b, a % b) : a;
}

/*
 * A look at one rank holds up all the others. So every launcher of a busy job, on
 * every machine, looks at the same moment, and not in a switch.
 */
static int until_common_look_ms(const struct launcher *l)
{
	int64_t ms, phase = gcd(l->slot_ns, BUSY_LOOK_MS * MS) / 2;
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	ms = (now.tv_sec * SECOND + now.tv_nsec - phase) / MS;
	return BUSY_LOOK_MS - ms % BUSY_LOOK_MS;
}

/* An idle job should soon have its slot back. */
static int look_interval_ms(const struct launcher *l)
{
	int64_t ms = l->slot_ns / 10 / MS;

	if (l->busy)
		return until_common_look_ms(l);
	return MAX(LOOK_MIN_MS, MIN(ms, LOOK_MAX_MS));
}

static int64_t read_run_time(const struct launcher *l)
{
	char text[32] = "";

	if (pread(l->run_time, text, sizeof(text) - 1, 0) <= 0)
		die("cannot read the gang's run time: %m");
	return strtoll(text, NULL, 10);
}

static void look(struct launcher *l)
{
	int64_t now = now_ns(), ran, cpu_ns = cgroup_cpu_ns(&l->cgroup);
	bool seems_busy, switched;

	if (cpu_ns < 0 && !l->child)
		exit(0);
	ran = read_run_time(l) - l->run_ns;
	if (ran < (l->busy ? LOOK_MAX_MS * 4 / 5 : LOOK_MIN_MS) * MS)
		return;

	seems_busy = (cpu_ns - l->cpu_ns) * BUSY_ONE_IN >= ran;
	switched = now - l->looked_at - ran > MS / 2;
	/* A freeze and a thaw each wake every thread, which may show in two looks. */
	l->busy = seems_busy && (l->busy || !switched || l->busy_looks >= 2);
	l->busy_looks = seems_busy && !l->busy ? l->busy_looks + 1 : 0;
	l->looked_at = now;
	l->run_ns += ran;
	l->cpu_ns = cpu_ns;
}

static NORETURN void end_as(struct launcher *l, int status)
{
	sigset_t set;

	close(l->team);
	cgroup_remove(&l->cgroup);
	if (WIFEXITED(status))
		exit(WEXITSTATUS(status));
	/* Any core dump should be the job's. */
	setrlimit(RLIMIT_CORE, &(struct rlimit){});
	signal(WTERMSIG(status), SIG_DFL);
	sigemptyset(&set);
	sigprocmask(SIG_SETMASK, &set, NULL);
	raise(WTERMSIG(status));
	exit(128 + WTERMSIG(status));
}

static void take_signal(struct launcher *l)
{
	struct signalfd_siginfo info;
	int status;

	if (read(l->signals, &info, sizeof(info)) != sizeof(info))
		return;
	if (info.ssi_signo == SIGCHLD) {
		if (waitpid(l->child, &status, WNOHANG) == l->child)
			end_as(l, status);
		return;
	}
	/* What a terminal sends reaches the job by itself, but for a hang-up. */
	if ((info.ssi_code != SI_KERNEL || info.ssi_signo == SIGHUP) &&
	    (pid_t)info.ssi_pid != l->child)
		kill(l->child, info.ssi_signo);
}

static NORETURN void follow(struct launcher *l, const char *gang)
{
	struct pollfd signals = { .fd = l->signals, .events = POLLIN };

	l->run_time = open(format_text(SYSFS "/gangs/%s/run_ns", gang),
			   O_RDONLY | O_CLOEXEC);
	l->run_ns = read_run_time(l);
	l->cpu_ns = cgroup_cpu_ns(&l->cgroup);

	for (;;) {
		report(l);
		if (poll(&signals, 1, look_interval_ms(l)) > 0)
			take_signal(l);
		look(l);
	}
}

static void keep_to_cpus(const char *gang)
{
	const char *list = read_line(SYSFS "/gangs/%s/cpus", gang);
	struct cpus cpus, own;

	if (!list || !cpus_parse(list, &cpus) ||
	    sched_getaffinity(0, sizeof(own.set), own.set))
		die("cannot read the CPUs of gang '%s'", gang);
	CPU_AND_S(sizeof(cpus.set), cpus.set, cpus.set, own.set);
	if (!cpus_count(&cpus))
		die("gang '%s' has the CPUs %s, and we may use none of them",
		    gang, list);
	if (cpus_count(&cpus) < cpus_count(&own) &&
	    sched_setaffinity(0, sizeof(cpus.set), cpus.set))
		die("cannot keep to the CPUs %s: %m", list);
}

static void entrust_freezer(const struct launcher *l)
{
	if (ioctl(l->team, MUXQ_IOC_GANG_FREEZER, l->cgroup.freeze))
		die("the module will not take the job's freezer: %m");
}

void launch_in_gang(const struct gang_options *options)
{
	struct launcher l = { .team = gang_join(options), .busy = true };
	struct sigaction on_child;
	sigset_t taken, before;

	keep_to_cpus(options->name);
	l.cgroup = cgroup_create();
	entrust_freezer(&l);

	/* Job control stops us along with the job, as a shell expects. */
	sigfillset(&taken);
	sigdelset(&taken, SIGTSTP);
	sigdelset(&taken, SIGTTIN);
	sigdelset(&taken, SIGTTOU);
	sigprocmask(SIG_BLOCK, &taken, &before);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL },
		  &on_child);
	l.signals = signalfd(-1, &taken, SFD_CLOEXEC);
	l.child = l.signals < 0 ? -1 : fork();
	if (l.child < 0)
		die("cannot start the job: %m");

	if (!l.child) {
		/* Only our life should keep the job in the gang. */
		close(l.team);
		cgroup_enter(&l.cgroup);
		sigaction(SIGCHLD, &on_child, NULL);
		sigprocmask(SIG_SETMASK, &before, NULL);
		return;
	}
	follow(&l, options->name);
}

/* Whoever started us may kill our process group, or wait for our output to end. */
static void detach(void)
{
	int null = open("/dev/null", O_RDWR);

	if (null < 0 || setsid() < 0 || chdir("/"))
		die("cannot go into the background: %m");
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	close(null);
}

void follow_in_gang(const struct gang_options *options, const char *path)
{
	struct launcher l = { .signals = -1, .busy = true };
	int detached[2];
	pid_t pid;
	char byte;

	l.cgroup = cgroup_open(path);
	l.team = gang_join(options);
	entrust_freezer(&l);

	pid = pipe(detached) ? -1 : fork();
	if (pid < 0)
		die("cannot go into the background: %m");
	if (pid) {
		close(detached[1]);
		/* daemon() would return before the child had left our group. */
		if (read(detached[0], &byte, 1) != 1)
			exit(failure_status);
		return;
	}
	detach();
	if (write(detached[1], "", 1) != 1)
		exit(failure_status);
	close(detached[0]);
	close(detached[1]);
	follow(&l, options->name);
}
