// SPDX-License-Identifier: MIT
/* Who may make groups and join them, and what a worker is left with afterwards. */
#include <kselftest_harness.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "raw.h"
#include "service.h"

#define PARAMETERS "/sys/module/muxq/parameters/"

FIXTURE(groups){};

FIXTURE_SETUP(groups)
{
	ASSERT_EQ(0, set_cores(3, 0));
	ASSERT_EQ(0, set_group("a", 1, 0));
}

FIXTURE_TEARDOWN_PARENT(groups)
{
	forget_groups();
}

static int open_in(const char *group)
{
	struct muxq_opts opts = { sizeof(opts), .group = group };
	struct muxq *q = NULL;
	int err = muxq_open(&q, &opts);

	muxq_close(q);
	return err;
}

TEST_F(groups, entitlements_never_exceed_the_managed_cpus)
{
	ASSERT_EQ(-ENOSPC, set_group("b", 2, 0));
	ASSERT_EQ(-ENOENT, open_in("b"));
	ASSERT_EQ(-ENOSPC, set_group("a", UINT32_MAX, 0));
	ASSERT_EQ(0, set_group("a", 2, 0));
	ASSERT_EQ(-ENOSPC, set_cores(1, 2000));
	ASSERT_EQ(MUXQ_PERIOD_DEFAULT_US, sysfs("cores/period_us"));
	ASSERT_EQ(2, group_figure("a", "entitlement"));
	ASSERT_EQ(0, remove_group("a"));
	ASSERT_EQ(0, set_cores(2, 2000));
	ASSERT_EQ(1, sysfs("cores/cpus"));
}

TEST_F(groups, bad_settings_are_refused)
{
	static const char *const names[] = {
		"",	    ".",
		"..",	    "-a",
		"a/b",	    "a b",
		"a\n",	    "\033[0m",
		"\xc3\xa9", "thirty-two_characters_are_1_more",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		ASSERT_EQ(-EINVAL, set_group(names[i], 0, 0));
	ASSERT_EQ(0, set_group("Thirty-one.characters_are_right", 0, 0));
	ASSERT_EQ(-ENAMETOOLONG, open_in(names[9]));
	ASSERT_EQ(-EINVAL, set_group("b", 0, -1));
	ASSERT_EQ(-ENOENT, remove_group("b"));
	ASSERT_EQ(-ERANGE, set_cores(3, MUXQ_PERIOD_MIN_US - 1));
	ASSERT_EQ(-ERANGE, set_cores(3, MUXQ_PERIOD_MAX_US + 1));
	ASSERT_EQ(-ENODEV, set_cores(7, 0));
	ASSERT_EQ(-ENODEV, set_cores(1ULL << 63 | 3, 0));
	ASSERT_EQ(-EFAULT, administer(MUXQ_IOC_SET_CORES,
				      &(struct muxq_cores_config){ 8, 8 }));
	ASSERT_EQ(-EINVAL, administer(MUXQ_IOC_SET_GROUP,
				      &(struct muxq_group_config){ "a\0b" }));
	ASSERT_EQ(-EINVAL,
		  administer(MUXQ_IOC_TEAM, &(struct muxq_team_setup){ "a" }));
	ASSERT_EQ(-EINVAL,
		  raw_call(raw_open().fd, MUXQ_IOC_TEAM,
			   &(struct muxq_team_setup){ .flags = 1U << 31 }));
}

static void try_everything(void)
{
	must(set_cores(1, 0) == -EPERM);
	must(set_group("mine", 1, NOBODY) == -EPERM);
	must(remove_group("a") == -EPERM);
	must(open_in("a") == -EPERM);
	must(open_in("mine") == 0);
}

TEST_F(groups, only_an_administrator_sets_and_only_the_owner_joins)
{
	ASSERT_EQ(0, set_group("mine", 0, NOBODY));
	ASSERT_EQ(NOBODY, group_figure("mine", "owner"));
	ASSERT_EQ(0, as_nobody(try_everything));
	ASSERT_EQ(-EPERM, open_in("mine"));
}

TEST_F(groups, the_environment_names_a_group_and_epoll_says_it_has_none)
{
	int messages = memfd_create("stderr", 0);
	char text[200] = "";

	setenv("MUXQ_GROUP", "missing", 1);
	ASSERT_EQ(-ENOENT, open_in(NULL));
	ASSERT_EQ(0, open_in(""));
	setenv("MUXQ_BACKEND", "epoll", 1);
	dup2(messages, STDERR_FILENO);
	ASSERT_EQ(0, open_in(""));
	ASSERT_EQ(0, pread(messages, text, sizeof(text) - 1, 0));
	ASSERT_EQ(0, open_in(NULL));
	ASSERT_LT(0, pread(messages, text, sizeof(text) - 1, 0));
	ASSERT_NE(NULL, strstr(text, "runs outside its group"));
}

static struct muxq *become_worker(const char *group)
{
	struct muxq *q = open_queue(.group = group);

	must(!muxq_post(q, 0, 0));
	next(q);
	must(__builtin_popcountl(cpus_of(0)) == 1);
	return q;
}

TEST_F(groups, a_worker_has_its_cpus_back_however_it_leaves)
{
	struct muxq *q = become_worker("a");
	struct muxq_event event;
	pid_t child;

	ASSERT_EQ(-EBUSY, remove_group("a"));
	muxq_leave();
	ASSERT_EQ(3, cpus_of(0));
	ASSERT_EQ(0, group_figure("a", "workers"));

	muxq_close(become_worker("a"));
	ASSERT_EQ(3, cpus_of(0));

	ASSERT_EQ(0, muxq_post(q, 0, 0));
	next(q);
	child = fork();
	if (!child)
		_exit(cpus_of(0));
	ASSERT_EQ(3, reap(child));

	ASSERT_EQ(0, muxq_post(q, 0, 0));
	next(q);
	ASSERT_EQ(0, muxq_stop(q));
	ASSERT_EQ(-ESHUTDOWN, muxq_wait(q, &event, 1, -1));
	ASSERT_EQ(3, cpus_of(0));
	muxq_close(q);
	ASSERT_EQ(0, remove_group("a"));
}

static void *work_and_end(void *arg)
{
	become_worker("a");
	return NULL;
}

TEST_F(groups, a_thread_that_ends_or_a_process_that_dies_frees_its_core)
{
	pid_t child;

	pthread_join(spawn(work_and_end, NULL), NULL);
	ASSERT_EQ(0, group_figure("a", "workers"));

	child = fork();
	if (!child)
		for (become_worker("a");;)
			;
	eventually(group_figure("a", "cores") == 1);
	kill(child, SIGKILL);
	ASSERT_EQ(128 + SIGKILL, reap(child));
	ASSERT_EQ(0, group_figure("a", "cores") + group_figure("a", "workers"));
}

static void *map_team(int team, int protection)
{
	void *page = mmap(NULL, 1, protection, MAP_SHARED, team, 0);

	return page == MAP_FAILED ? (void *)(long)-errno : page;
}

TEST_F(groups, a_team_checks_its_callers)
{
	struct muxq_sleep sleep = { MUXQ_NO_DEADLINE };
	struct muxq_team_setup setup = { "a" };
	struct raw raw = raw_open();
	int team = raw_call(raw.fd, MUXQ_IOC_TEAM, &setup);
	long limit = read_key("", PARAMETERS "max_user_workers");
	pid_t child;
	void *page;

	ASSERT_LE(0, team);
	ASSERT_EQ(-EBUSY, raw_call(raw.fd, MUXQ_IOC_TEAM, &setup));
	ASSERT_EQ(-ESRCH, raw_call(team, MUXQ_IOC_WORKER_WAIT, &sleep));
	ASSERT_EQ(-EACCES, (long)map_team(team, PROT_WRITE));
	write_file(PARAMETERS "max_user_workers", "0");
	page = map_team(team, PROT_READ);
	write_file(PARAMETERS "max_user_workers", "%ld", limit);
	ASSERT_EQ(-EMFILE, (long)page);

	child = fork();
	if (!child)
		_exit(-(long)map_team(team, PROT_READ));
	ASSERT_EQ(EPERM, reap(child));

	page = map_team(team, PROT_READ);
	ASSERT_EQ(-EBUSY, (long)map_team(team, PROT_READ));
	ASSERT_EQ(-1, mprotect(page, 1, PROT_WRITE));
	ASSERT_EQ(0, munmap(page, 1));
	ASSERT_EQ(-ESRCH, raw_call(team, MUXQ_IOC_WORKER_LEAVE, NULL));
}

TEST_F(groups, periods_stop_when_there_is_no_work)
{
	struct service service;
	long periods;

	service_start(&service, "a", 0, 2);
	job_finish(job_start(&service));
	eventually((periods = sysfs("cores/periods"), pause_ns(4 * QUIET),
		    sysfs("cores/periods") == periods));
	ASSERT_EQ(0, group_figure("a", "demand"));
	service_stop(&service);
}

TEST_HARNESS_MAIN
