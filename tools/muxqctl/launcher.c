// SPDX-License-Identifier: MIT
/*
 * A gang's launcher stays beside its job, freezes it when the module says so, and
 * tells the module whether the job has work. If we die, the module thaws the job.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "muxqctl.h"

#define MS 1000000LL
#define SECOND (1000 * MS)
/* A job that uses less than one part in this of a CPU is idle. */
#define BUSY_ONE_IN 20

struct launcher {
	struct cgroup cgroup;
	int team, signals;
	pid_t child; /* or 0, if another started the job */
	bool frozen, busy;
	unsigned long clock; /* for reports */
	int64_t slot_ns, refreshed_at;
	/* Since the last look at the job's CPU time, which was @cpu_ns. */
	int64_t thawed_ns, cpu_ns;
	bool switched;
	bool seemed_busy; /* at that look */
};

static int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

/* Ahead of a coscheduled job if we may, and else at least with a short slice. */
static void hurry(void)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime, deadline, period;
	} attr = { .size = sizeof(attr), .runtime = MS / 10 };

	for (int priority = 2; priority; priority--)
		if (!sched_setscheduler(0, SCHED_FIFO,
					&(struct sched_param){ priority }))
			return;
	attr.nice = getpriority(PRIO_PROCESS, 0);
	syscall(SYS_sched_setattr, 0, &attr, 0);
}

static void report(const struct launcher *l)
{
	if (ioctl(l->team, MUXQ_IOC_GANG_REPORT,
		  l->clock | (l->frozen ? MUXQ_REPORT_STOPPED : 0) |
			  (l->busy ? MUXQ_REPORT_BUSY : 0)))
		die("cannot report to the module: %m");
}

static void refresh(struct launcher *l)
{
	uint64_t us = MUXQ_SLOT_DEFAULT_US;

	read_number(&us, SYSFS "/slots/length_us");
	l->slot_ns = us * 1000;
	l->clock = muxq_clock_report();
	l->refreshed_at = now_ns();
}

/* Each look disturbs a busy job, and an idle one should soon have its slot back. */
static int64_t look_interval(const struct launcher *l)
{
	int64_t ns = l->slot_ns / (l->busy ? 2 : 10);
	int64_t least = l->busy ? 20 * MS : 5 * MS;

	return ns < least ? least : ns > 100 * MS ? 100 * MS : ns;
}

static void look(struct launcher *l)
{
	int64_t cpu_ns = cgroup_cpu_ns(&l->cgroup);
	bool seems_busy = (cpu_ns - l->cpu_ns) * BUSY_ONE_IN >= l->thawed_ns;

	if (cpu_ns < 0 && !l->child)
		exit(0);
	/* A freeze and a thaw each wake every thread, so then we ask twice. */
	l->busy = seems_busy && (l->busy || l->seemed_busy || !l->switched);
	l->seemed_busy = seems_busy;
	l->switched = false;
	l->cpu_ns = cpu_ns;
	l->thawed_ns = 0;
	if (now_ns() - l->refreshed_at > 5 * SECOND)
		refresh(l);
}

static NORETURN void end_as(struct launcher *l, int status)
{
	sigset_t set;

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

static NORETURN void follow(struct launcher *l)
{
	struct pollfd fds[] = { { .fd = l->team, .events = POLLIN },
				{ .fd = l->signals, .events = POLLIN } };

	for (;;) {
		int64_t start = now_ns(),
			left = look_interval(l) - l->thawed_ns;
		struct timespec timeout = { .tv_nsec = left > MS ? left : MS };

		report(l);
		if (ppoll(fds, ARRAY_SIZE(fds), l->frozen ? NULL : &timeout,
			  NULL) < 0)
			continue;
		if (!l->frozen)
			l->thawed_ns += now_ns() - start;
		/* A switch is in a hurry, so a look that is due comes after it. */
		if (fds[0].revents) {
			l->frozen = !l->frozen;
			l->switched = true;
			cgroup_freeze(&l->cgroup, l->frozen);
		} else if (l->thawed_ns >= look_interval(l)) {
			look(l);
		}
		if (fds[1].revents)
			take_signal(l);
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

static void entrust_thaw(const struct launcher *l)
{
	if (ioctl(l->team, MUXQ_IOC_GANG_FREEZER, l->cgroup.freeze))
		die("the module will not answer for thawing the job: %m");
}

void launch_in_gang(const struct gang_options *options)
{
	struct launcher l = { .team = gang_join(options), .busy = true };
	struct sigaction on_child;
	sigset_t taken, before;

	keep_to_cpus(options->name);
	l.cgroup = cgroup_create();
	entrust_thaw(&l);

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
		/* Frozen with this still open, the job would keep itself so. */
		close(l.team);
		cgroup_enter(&l.cgroup);
		sigaction(SIGCHLD, &on_child, NULL);
		sigprocmask(SIG_SETMASK, &before, NULL);
		return;
	}
	hurry();
	refresh(&l);
	follow(&l);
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
	entrust_thaw(&l);
	cgroup_freeze(&l.cgroup, false);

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
	hurry();
	refresh(&l);
	follow(&l);
}
