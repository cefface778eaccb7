// SPDX-License-Identifier: MIT
/*
 * A gang's launcher stays beside its job, where it is never frozen. It watches the
 * clock, and has the gang and the cgroup gone by the time that it ends.
 */
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "muxqctl.h"

#define CLOCK_CHECK_SECONDS 10

static NORETURN void end_as(int device, int status)
{
	sigset_t set;

	cgroup_remove();
	ioctl(device, MUXQ_IOC_SWEEP, 0);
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

static NORETURN void attend(pid_t child, const sigset_t *taken, int device,
			    const char *gang)
{
	const struct timespec interval = { .tv_sec = CLOCK_CHECK_SECONDS };
	siginfo_t info;
	int status;

	for (;;) {
		if (sigtimedwait(taken, &info, &interval) < 0)
			gang_check_clock(gang);
		else if (info.si_signo == SIGCHLD &&
			 waitpid(child, &status, WNOHANG) == child)
			end_as(device, status);
		/* What a terminal sends reaches the job by itself, but for a hang-up. */
		else if (info.si_signo != SIGCHLD && info.si_pid != child &&
			 (info.si_code != SI_KERNEL || info.si_signo == SIGHUP))
			kill(child, info.si_signo);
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

void launch_in_gang(const struct gang_options *options)
{
	int device = open_device();
	struct sigaction on_child;
	sigset_t taken, before;
	pid_t child;

	/* Job control stops us along with the job, as a shell expects. */
	sigfillset(&taken);
	sigdelset(&taken, SIGTSTP);
	sigdelset(&taken, SIGTTIN);
	sigdelset(&taken, SIGTTOU);
	sigprocmask(SIG_BLOCK, &taken, &before);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL },
		  &on_child);

	gang_check(options);
	gang_follow(options, cgroup_create(), MUXQ_FOLLOW_OWN);
	keep_to_cpus(options->name);
	child = fork();
	if (child < 0)
		die("cannot start the job: %m");
	if (child)
		attend(child, &taken, device, options->name);

	/* First, or a job that is frozen at once could not be cancelled. */
	sigaction(SIGCHLD, &on_child, NULL);
	sigprocmask(SIG_SETMASK, &before, NULL);
	cgroup_enter();
}
