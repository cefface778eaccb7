// SPDX-License-Identifier: MIT
/* Runs programs, and checks what the kernel's own checkers cannot. */
#include <err.h>
#include <getopt.h>
#include <glob.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "fuzz.h"

#define PARAMETERS "/sys/module/muxq/parameters/"
#define RDMA_PARAMETERS "/sys/module/muxq_rdma/parameters/"
#define CGROUP "/sys/fs/cgroup/fuzz"
#define SECOND (1000 * MS)
#define RUN_LIMIT (2 * SECOND)
#define RUNS_PER_CHECK 32
#define USUAL_RUNS 100

int cgroup;

static void open_devices(void)
{
	glob_t found;

	must(!glob("/dev/{muxq,muxq_rdma,infiniband/*}", GLOB_BRACE, NULL,
		   &found));
	for (size_t i = 0; i < found.gl_pathc; i++)
		must(!chmod(found.gl_pathv[i], 0666));
}

/* With short turns and low limits, so that a program meets them. */
static void prepare_machine(void)
{
	open_devices();
	write_file("/sys/kernel/rcu_expedited", "1");
	write_file(PARAMETERS "max_user_memory", "%d", 16 << 20);
	write_file(RDMA_PARAMETERS "pool_buffers", "3");
	write_file(RDMA_PARAMETERS "recall_timeout_ms", "20");
	must(!set_cores(3, 2000));
	must(!set_group("a", 1, NOBODY) && !set_group("b", 0, NOBODY));
	make_two_gangs(5000, NOBODY);
	must(!mkdir(CGROUP, 0755));
	must(!chown(CGROUP "/cgroup.freeze", NOBODY, -1));
	cgroup = open(CGROUP, O_RDONLY);
	must(cgroup >= 0);
}

/* Each of the administrator's ioctls, with one field spoiled. */
static void blunder(void)
{
	struct step step = { .spoil = { 0, random(), random(), random() } };
	struct muxq_group_config group = { "c" };
	struct muxq_gang_config gang = { "c" };
	struct dice *d = &(struct dice){ &step };
	int fd = open("/dev/muxq", O_RDWR);
	uint64_t cpus = 3;

	call(d, fd, MUXQ_IOC_SET_CORES,
	     &(struct muxq_cores_config){ (uintptr_t)&cpus, sizeof(cpus) });
	call(d, fd, MUXQ_IOC_SET_SLOTS, &(struct muxq_slots_config){});
	call(d, fd, MUXQ_IOC_SET_GROUP, &group);
	call(d, fd, MUXQ_IOC_SET_GANG, &gang);
	close(fd);

	remove_group(group.name);
	remove_gang(gang.name);
}

/* An administrator changes things under the child. */
static void meddle(void)
{
	struct muxq_slots_config slots = { 1 + random() % 3,
					   2000 + random() % 8000 };

	blunder();
	must(!set_cores(1 + random() % 3, 2000 + random() % 8000));
	must(!set_group("a", random() % 2, NOBODY));
	must(!administer(MUXQ_IOC_SET_SLOTS, &slots));
}

static void check_nothing_is_left(void)
{
	administer(MUXQ_IOC_FOLLOW,
		   &(struct muxq_follow){ .cgroup = cgroup,
					  .flags = MUXQ_FOLLOW_STOP });
	eventually(!sysfs("queues") && !sysfs("sources") && !sysfs("depth"));
	eventually(!sysfs("groups/a/workers") && !sysfs("groups/b/workers"));
	eventually(!sysfs("gangs/a/members") && !sysfs("gangs/b/members"));
	eventually(!read_key("", "/sys/class/misc/muxq_rdma/pool/lent"));
	eventually(!read_key("", CGROUP "/cgroup.freeze"));
}

static void run(const struct program *program, bool with_checks)
{
	pid_t pid = fork();
	int pidfd;

	must(pid >= 0);
	if (!pid)
		child_run(program);
	pidfd = syscall(SYS_pidfd_open, pid, 0);
	if (random() % 8 == 0 && !readable(pidfd, random() % (50 * MS)))
		meddle();
	if (with_checks)
		neighbour_check();

	if (!readable(pidfd, RUN_LIMIT))
		kill(pid, SIGKILL);
	if (!readable(pidfd, PATIENCE))
		errx(1, "a program cannot be killed");
	close(pidfd);
	if (reap(pid) == EXIT_SECRET)
		errx(1, "a program has read another user's message");
	if (with_checks)
		check_nothing_is_left();
}

int main(int argc, char **argv)
{
	long runs = 0, most = USUAL_RUNS, seconds = INT_MAX, edges = 0,
	     kept = 0;
	int64_t start = now_ns(), told = start;
	const char *directory = NULL;
	struct program program;
	int option;

	while ((option = getopt(argc, argv, "r:s:d:")) != -1) {
		if (option == 'd') {
			directory = optarg;
		} else {
			seconds = option == 's' ? atol(optarg) : 0;
			most = LONG_MAX;
		}
	}
	if (seconds <= 0 || optind < argc)
		errx(2, "usage: fuzz [-s SECONDS] [-d DIRECTORY]");

	setlinebuf(stdout);
	neighbour_start();
	traces_open();
	wire_prepare();
	prepare_machine();
	printf("# seed %u, and %u stored programs\n", test_seed(),
	       corpus_open(directory, test_seed()));

	while (runs < most && (now_ns() - start) / SECOND < seconds) {
		uint32_t fresh;

		corpus_next(&program);
		run(&program, ++runs % RUNS_PER_CHECK == 0);
		fresh = traces_harvest();
		if (fresh)
			corpus_keep(&program);
		edges += fresh;
		kept += !!fresh;
		if (now_ns() - told < 60 * SECOND)
			continue;
		told = now_ns();
		printf("# %lld s: %ld runs, %ld kept, %ld edges\n",
		       (told - start) / SECOND, runs, kept, edges);
	}
	neighbour_stop();
	check_nothing_is_left();
	if (!edges)
		errx(1, "no coverage: the modules were built without KCOV");
	printf("ok - %ld programs in %lld s reached %ld edges\n", runs,
	       (now_ns() - start) / SECOND, edges);
	return 0;
}
