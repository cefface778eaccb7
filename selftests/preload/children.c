// SPDX-License-Identifier: MIT
/* Neither a member's children nor its own questions see the CPU that it was lent. */
#include <spawn.h>
#include <sys/resource.h>
#include <threads.h>
#include <wordexp.h>

#include "managed.h"

#define SHELL "/bin/sh"
/* Succeeds if the shell has both CPUs, and was given its environment. */
#define SCRIPT                                                                 \
	"while read key value; do "                                            \
	"[ \"$key $value $GIVEN\" != 'Cpus_allowed_list: 0-1 1' ] || exit 0; " \
	"done </proc/self/status; exit 1"
#define ARGUMENTS "sh", "-c", SCRIPT

static char *const arguments[] = { ARGUMENTS, NULL };
static char *const environment[] = { "GIVEN=1", NULL };

/* Returns an exit status. */
static int is_confined(void *unused)
{
	return affinity() != OWN_CPUS ||
	       syscall(SYS_sched_getscheduler, 0) != SCHED_OTHER;
}

static void *thread_is_confined(void *unused)
{
	return (void *)(long)is_confined(NULL);
}

/* Evaluates @start, which gives a pid, in a member. The child runs @then. */
#define child_status(start, then)    \
	({                           \
		pid_t pid;           \
		become_member();     \
		pid = (start);       \
		if (!pid)            \
			_exit(then); \
		reap(pid);           \
	})

static int joins_too(void)
{
	must(!is_confined(NULL));
	become_member();
	return group("workers") != 1;
}

TEST(forks)
{
	static char stack[1 << 16] __attribute__((aligned(16)));

	ASSERT_EQ(0, child_status(fork(), joins_too()));
	ASSERT_EQ(0, child_status(_Fork(), joins_too()));
	ASSERT_EQ(0, child_status(vfork(), is_confined(NULL)));
	ASSERT_EQ(0, child_status(clone(is_confined, stack + sizeof(stack),
					SIGCHLD, NULL),
				  1));
}

static int recovers(void)
{
	cpu_set_t cpus;

	nap();
	must(group("workers") == 2);
	return sched_getaffinity(0, sizeof(cpus), &cpus) || is_confined(NULL);
}

/* The child has the parent's thread-local memory, and not its page. */
TEST(a_fork_that_libc_does_not_see)
{
	ASSERT_EQ(0, child_status(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0),
				  recovers()));
}

TEST(threads)
{
	thrd_t c11;
	void *result;
	int status;

	become_member();
	ASSERT_EQ(0, pthread_join(spawn(thread_is_confined, NULL), &result));
	ASSERT_EQ(NULL, result);
	become_member();
	ASSERT_EQ(thrd_success, thrd_create(&c11, is_confined, NULL));
	ASSERT_EQ(thrd_success, thrd_join(c11, &status));
	ASSERT_EQ(0, status);
}

static pid_t spawned(typeof(posix_spawn) *start)
{
	pid_t pid;

	must(!start(&pid, SHELL, NULL, NULL, arguments, environment));
	return pid;
}

TEST(spawns)
{
	wordexp_t words;

	ASSERT_EQ(0, child_status(spawned(posix_spawn), 1));
	ASSERT_EQ(0, child_status(spawned(posix_spawnp), 1));
	putenv(environment[0]);
	become_member();
	ASSERT_EQ(0, system(SCRIPT));
	become_member();
	ASSERT_EQ(0, pclose(popen(SCRIPT, "r")));
	become_member();
	ASSERT_EQ(0, wordexp("$(nproc)", &words, 0));
	ASSERT_STREQ("2", words.we_wordv[0]);
}

#define exec_status(call) child_status(fork(), (become_member(), (call)))

TEST(execs)
{
	int fd = open(SHELL, O_RDONLY);

	ASSERT_EQ(0, exec_status(execve(SHELL, arguments, environment)));
	ASSERT_EQ(0, exec_status(execvpe(SHELL, arguments, environment)));
	ASSERT_EQ(0, exec_status(fexecve(fd, arguments, environment)));
	ASSERT_EQ(0, exec_status(execveat(AT_FDCWD, SHELL, arguments,
					  environment, 0)));
	ASSERT_EQ(0, exec_status(execle(SHELL, ARGUMENTS, NULL, environment)));

	putenv(environment[0]);
	ASSERT_EQ(0, exec_status(execv(SHELL, arguments)));
	ASSERT_EQ(0, exec_status(execvp("sh", arguments)));
	ASSERT_EQ(0, exec_status(execl(SHELL, ARGUMENTS, NULL)));
	ASSERT_EQ(0, exec_status(execlp("sh", ARGUMENTS, NULL)));
}

TEST(counts_its_own_cpus)
{
	pthread_attr_t attr;
	cpu_set_t cpus;

	become_member();
	ASSERT_EQ(2, sysconf(_SC_NPROCESSORS_ONLN));
	ASSERT_EQ(0, sched_getaffinity(0, sizeof(cpus), &cpus));
	ASSERT_EQ(2, CPU_COUNT(&cpus));
	become_member();
	ASSERT_EQ(0,
		  pthread_getaffinity_np(pthread_self(), sizeof(cpus), &cpus));
	ASSERT_EQ(2, CPU_COUNT(&cpus));
	become_member();
	ASSERT_EQ(0, pthread_getattr_np(pthread_self(), &attr));
	ASSERT_EQ(0, pthread_attr_getaffinity_np(&attr, sizeof(cpus), &cpus));
	ASSERT_EQ(2, CPU_COUNT(&cpus));
}

/* Whether @call succeeds in a member, and makes it leave. */
#define leaves(call) (become_member(), (call) == 0 && group("workers") == 0)

TEST(keeps_what_it_sets)
{
	struct sched_param param = {};
	pthread_t me = pthread_self();
	cpu_set_t cpus = {};
	int policy;

	ASSERT_TRUE(leaves(sched_getscheduler(0)));
	ASSERT_TRUE(leaves(sched_getparam(0, &param)));
	ASSERT_TRUE(leaves(sched_setparam(0, &param)));
	ASSERT_TRUE(leaves(pthread_getschedparam(me, &policy, &param)));
	ASSERT_TRUE(leaves(pthread_setschedparam(me, policy, &param)));
	ASSERT_TRUE(leaves(pthread_setschedprio(me, 0)));
	ASSERT_TRUE(leaves(getpriority(PRIO_PROCESS, 0)));
	ASSERT_TRUE(leaves(nice(0)));
	ASSERT_TRUE(leaves(setpriority(PRIO_PROCESS, 0, 3)));
	ASSERT_TRUE(leaves(sched_setscheduler(0, SCHED_BATCH, &param)));
	CPU_SET(1, &cpus);
	ASSERT_TRUE(leaves(pthread_setaffinity_np(me, sizeof(cpus), &cpus)));
	CPU_ZERO(&cpus);
	CPU_SET(0, &cpus);
	ASSERT_TRUE(leaves(sched_setaffinity(0, sizeof(cpus), &cpus)));

	nap();
	ASSERT_EQ(1, group("workers"));
	ASSERT_EQ(SCHED_BATCH, sched_getscheduler(0));
	ASSERT_EQ(3, getpriority(PRIO_PROCESS, 0));
	ASSERT_EQ(1, affinity());
}

int main(int argc, char **argv)
{
	return run_managed(argc, argv);
}
