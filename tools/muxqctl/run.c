// SPDX-License-Identifier: MIT
/* muxqctl run: becomes a command, in a cgroup that a group or a gang follows. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "args.h"
#include "cgroup.h"
#include "gang_join.h"

#define CLOCK_CHECK_SECONDS 10

/* As env(1) has them. */
enum {
	CANNOT_START = 125,
	CANNOT_EXECUTE,
	NOT_FOUND,
};

static void set_variable(const char *name, const char *value)
{
	if (setenv(name, value, 1))
		die("cannot set %s: %m", name);
}

/* Children inherit the slice. */
static void shorten_slice(void)
{
	/* struct sched_attr, whose header clashes with libc's. */
	struct {
		uint32_t size, policy;
		uint64_t flags;
		uint32_t nice, priority;
		uint64_t runtime, deadline, period;
	} attr = {};

	if (syscall(SYS_sched_getattr, 0, &attr, sizeof(attr), 0) ||
	    attr.policy != SCHED_OTHER)
		return;
	attr.runtime = MUXQ_COSCHED_SLICE_NS;
	if (syscall(SYS_sched_setattr, 0, &attr, 0) ||
	    syscall(SYS_sched_getattr, 0, &attr, sizeof(attr), 0))
		die("cannot ask for a short slice: %m");
	if (attr.runtime != MUXQ_COSCHED_SLICE_NS)
		say("coscheduling has no effect before Linux 6.12");
}

static void enter_group(const char *group, bool inherited)
{
	const char *path;
	int err;

	close(open_device());
	path = cgroup_create();
	err = cgroup_follow(path, group, "", MUXQ_FOLLOW_OWN);
	if (err == EEXIST && inherited)
		cgroup_remove();
	else if (err)
		cgroup_refused(path, "group", group, err);
	else
		cgroup_enter();
}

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

static NORETURN void supervise(pid_t child, const sigset_t *taken, int device,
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

/*
 * Returns in a child, and then ends as that child does. The launcher stays beside its job,
 * where it is never frozen. It watches the clock, and has the gang and the cgroup gone by
 * the time that it ends.
 */
static void launch_in_gang(const struct gang_options *options)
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
		supervise(child, &taken, device, options->name);

	/* First, or a job that is frozen at once could not be cancelled. */
	sigaction(SIGCHLD, &on_child, NULL);
	sigprocmask(SIG_SETMASK, &before, NULL);
	cgroup_enter();
}

/* What is not asked for here may have been by an outer "muxqctl run". */
static void manage(const char *group, bool cosched,
		   const struct gang_options *gang)
{
	const char *outer = getenv("MUXQ_GROUP") ?: "";

	if (cosched)
		set_variable("MUXQ_COSCHED", "1");
	if (!strcmp(getenv("MUXQ_COSCHED") ?: "", "1"))
		shorten_slice();
	group = group ?: outer;
	if (*group && gang->name)
		die("a program in the group '%s' cannot also be in a gang",
		    group);
	if (*group) {
		check_name("group", group);
		enter_group(group, !strcmp(group, outer));
		set_variable("MUXQ_GROUP", group);
	}
	if (gang->name) {
		set_variable("MUXQ_GANG", gang->name);
		launch_in_gang(gang);
	}
}

static int run_main(int argc, char **argv)
{
	struct gang_options gang = {};
	const char *group = NULL;
	bool cosched;

	failure_status = CANNOT_START;
	cosched = parse_membership(argc, argv, "cosched", true, &group, &gang);
	if (optind == argc)
		usage_error("name a command to run");
	argv += optind;

	if (module_is_loaded())
		manage(group, cosched, &gang);
	else
		say(NO_MODULE ", so '%s' runs unmanaged", argv[0]);
	execvp(argv[0], argv);
	failure_status = errno == ENOENT ? NOT_FOUND : CANNOT_EXECUTE;
	die("cannot run '%s': %m", argv[0]);
}

const struct command run_command = {
	.name = "run",
	.summary =
		"Run an unmodified program in a group or a gang, or coscheduled",
	.help = "Usage: muxqctl run [--group NAME] [--cosched] [--] COMMAND [ARGUMENT]...\n"
		"       muxqctl run --gang NAME [--slot N] [--slots COUNTxMS] [--cpus LIST]\n"
		"                   [--cosched] [--] COMMAND [ARGUMENT]...\n"
		"\n"
		"Runs any COMMAND. For a group or a gang it gets a cgroup below this one, which\n"
		"must be yours. Without the module it runs unmanaged.\n"
		"\n"
		"  --group NAME       keep it and its children to the cores of a group of yours\n"
		"  --cosched          run its threads soon after they wake, within their share\n"
		"  --gang NAME        freeze it and its children outside the gang's slots; an\n"
		"                     administrator gets a gang for the job if there is none\n"
		"  --slot N           that gang's slot; by default it follows from the name\n"
		"  --slots COUNTxMS   refuse unless this machine has these slots\n"
		"  --cpus LIST        that gang's CPUs; by default all\n"
		"\n"
		"The exit status is COMMAND's, or 125 if it cannot be managed, 126 if it\n"
		"cannot be run, and 127 if it is not found.\n",
	.run = run_main,
};
