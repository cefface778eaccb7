// SPDX-License-Identifier: MIT
/*
 * A signal handler may interrupt a wait anywhere, and then fork, wait in its
 * turn, or jump out. So a wait holds no lock and sets no flag that it must live
 * to clear, and only joining and leaving, which never sleep for long, block
 * signals.
 *
 * The interrupted wait may be about to read the thread's page. Hence the page
 * has one address for the thread's life, and leaving maps a blank page over it,
 * where muxq_member_leave() would unmap it.
 */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "team.h"
#include "thread.h"

#define SLOT_SIZE sizeof(struct muxq_worker_page)
/* Waits that may fail in a row, each in a team that is checked or new. */
#define ATTEMPTS 3

__thread struct thread self __attribute__((tls_model("initial-exec")));
pid_t *this_process;

static pthread_key_t exit_key;

int own_setaffinity(pid_t tid, size_t size, const cpu_set_t *cpus)
{
	return syscall(SYS_sched_setaffinity, tid, size, cpus);
}

/* After a failure the address may be free, and so anybody's. */
static void blank_slot(void)
{
	if (mmap(self.slot, SLOT_SIZE, PROT_READ,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
		self.slot = NULL;
}

static void leave(void)
{
	struct muxq_member *member = &self.member;

	if (!self.joined_in)
		return;
	if (thread_is_member()) {
		/* If the fd is no longer ours, losing the page does the same. */
		ioctl(member->team, MUXQ_IOC_WORKER_LEAVE, 0);
		blank_slot();
	} else {
		/* A fork that libc did not see made this process, without the page. */
		self.slot = NULL;
	}
	self.joined_in = 0;
	if (member->in_group)
		own_setaffinity(0, sizeof(member->own), member->own);
}

static void join(void)
{
	struct muxq_member *member = &self.member;
	int team;

	leave();
	team = team_fd();
	if (team < 0) {
		self.unmanaged = !team_may_return(team);
		return;
	}
	if (pthread_setspecific(exit_key, &self) ||
	    muxq_member_join_at(member, team, team_has_group(), self.slot)) {
		self.slot = NULL;
		self.unmanaged = true;
		return;
	}
	self.slot = (void *)member->page;
	self.joined_in = *this_process = getpid();
}

static void undisturbed(void (*change)(void))
{
	int saved = errno;
	sigset_t all, old;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	change();
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	errno = saved;
}

bool thread_join(void)
{
	if (!this_process || self.unmanaged)
		return false;
	undisturbed(join);
	return self.joined_in;
}

void thread_leave(void)
{
	if (self.joined_in)
		undisturbed(leave);
}

void muxq_preload_leave(void)
{
	self.unmanaged = true;
	thread_leave();
}

void thread_idle(void)
{
	int saved = errno;

	if (ioctl(self.member.team, MUXQ_IOC_WORKER_IDLE, 0))
		thread_leave();
	errno = saved;
}

void thread_resume(void)
{
	static const struct muxq_sleep args = { .deadline_ns =
							MUXQ_NO_DEADLINE };
	int saved = errno, attempts = ATTEMPTS;

	while (thread_is_member() || thread_join()) {
		int err = muxq_member_wait(&self.member, &args);

		/* The program must be able to act on a signal, core or no core. */
		if (!err || err == -EINTR)
			break;
		if (!--attempts)
			self.unmanaged = true;
		thread_leave();
	}
	errno = saved;
}

static void thread_exit(void *unused)
{
	muxq_preload_leave();
	if (self.slot)
		munmap(self.slot, SLOT_SIZE);
	self.slot = NULL;
}

/* The fork handler also covers daemon() and forkpty(), which fork inside libc. */
static void manage_process(void)
{
	pid_t *pid = mmap(NULL, sizeof(*pid), PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pid != MAP_FAILED && !madvise(pid, sizeof(*pid), MADV_WIPEONFORK) &&
	    !pthread_key_create(&exit_key, thread_exit) &&
	    !pthread_atfork(thread_leave, NULL, NULL))
		this_process = pid;
}

static __attribute__((constructor)) void start(void)
{
	int saved = errno;

	if (team_start())
		manage_process();
	errno = saved;
}
