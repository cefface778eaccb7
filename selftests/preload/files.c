// SPDX-License-Identifier: MIT
/* Programs that close or replace the team's fd, give up their rights, or forbid ioctls. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "managed.h"

#define FIRST_FD 3

static int highest_fd(void)
{
	int fd = 2 * FD_SETSIZE;

	while (fcntl(fd, F_GETFD) < 0)
		fd--;
	return fd;
}

TEST(the_team_is_out_of_the_way)
{
	int lowest = dup(0);

	close(lowest);
	become_member();
	ASSERT_EQ(lowest, dup(0));
	ASSERT_GT(highest_fd(), FD_SETSIZE / 2);
	ASSERT_LT(highest_fd(), FD_SETSIZE);
	ASSERT_EQ(FD_CLOEXEC, fcntl(highest_fd(), F_GETFD));
}

static void is_managed(void)
{
	long billed;

	nap();
	billed = group("entitled_ns");
	nap();
	must(group("entitled_ns") > billed);
	must(group("workers") == 1 && affinity() == MANAGED_CPU);
}

static void is_unmanaged(void)
{
	nap();
	wait_once();
	must(affinity() == OWN_CPUS);
}

TEST(close_range_before_and_after_joining)
{
	for (int i = 0; i < 5; i++) {
		ASSERT_EQ(0, close_range(FIRST_FD, ~0U, 0));
		is_managed();
	}
	ASSERT_EQ(FIRST_FD, dup(0));
}

TEST(dup2_over_every_fd)
{
	int file = memfd_create("theirs", 0);
	struct stat theirs, now;
	char text[8] = "";

	become_member();
	ASSERT_EQ(4, write(file, "data", 4));
	ASSERT_EQ(0, fstat(file, &theirs));
	for (int fd = FIRST_FD; fd < FD_SETSIZE; fd++)
		ASSERT_EQ(fd, dup2(file, fd));
	is_managed();

	for (int fd = FIRST_FD; fd < FD_SETSIZE; fd++) {
		ASSERT_EQ(0, fstat(fd, &now));
		ASSERT_EQ(theirs.st_ino, now.st_ino);
	}
	ASSERT_EQ(4, pread(file, text, sizeof(text), 0));
	ASSERT_STREQ("data", text);
	ASSERT_EQ(4, lseek(file, 0, SEEK_CUR));
}

TEST(out_of_fds_for_a_while)
{
	become_member();
	ASSERT_EQ(0, close_range(FIRST_FD, ~0U, 0));
	ASSERT_EQ(0,
		  setrlimit(RLIMIT_NOFILE, &(struct rlimit){ FIRST_FD, 64 }));
	nap();
	ASSERT_EQ(OWN_CPUS, affinity());
	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 64, 64 }));
	is_managed();
}

TEST(drops_root_in_a_chroot)
{
	ASSERT_EQ(0, chroot("/sys/kernel/muxq/groups/test"));
	ASSERT_EQ(0, setuid(NOBODY));
	become_member();
	ASSERT_EQ(1, read_key("", "/workers"));

	/* Now no new team is to be had. */
	ASSERT_EQ(0, close_range(FIRST_FD, ~0U, 0));
	is_unmanaged();
	ASSERT_EQ(0, read_key("", "/workers"));
}

static void filter_ioctl(unsigned int action)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
			 offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ioctl, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, action),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { ARRAY_SIZE(code), code };

	must(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program));
}

TEST(a_filter_that_refuses_ioctls)
{
	become_member();
	filter_ioctl(SECCOMP_RET_ERRNO | EPERM);
	is_unmanaged();
	ASSERT_EQ(0, group("workers"));
}

TEST_SIGNAL(a_filter_that_kills, SIGSYS)
{
	prctl(PR_SET_DUMPABLE, 0);
	filter_ioctl(SECCOMP_RET_KILL_PROCESS);
	nap();
}

int main(int argc, char **argv)
{
	return run_managed(argc, argv);
}
