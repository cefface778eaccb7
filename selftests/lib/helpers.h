/* SPDX-License-Identifier: MIT */
/* What the tests share. A helper that fails ends the test, from any thread. */
#ifndef SELFTEST_HELPERS_H
#define SELFTEST_HELPERS_H

#include <errno.h>
#include <fcntl.h>
#include <muxq.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/socket.h>
#include <unistd.h>

/* In seconds. The harness's 30 are too few under KASAN in an emulator. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 240

#define NOBODY 65534
#define MS 1000000LL
/* Long enough for anything that should happen, in the slowest guest. */
#define PATIENCE (15000 * MS)
/* How long to watch for something that should not happen. */
#define QUIET (50 * MS)

void fatal(const char *file, int line, const char *what)
	__attribute__((noreturn));

#define must(condition) \
	((condition) ? (void)0 : fatal(__FILE__, __LINE__, #condition))

#define within(ns, condition)                                           \
	({                                                              \
		for (int64_t at = now_ns(); !(condition); pause_ns(MS)) \
			must(now_ns() - at < (ns) && #condition);       \
	})
#define eventually(condition) within(PATIENCE, condition)

int64_t now_ns(void);
void pause_ns(int64_t ns);
/* $MUXQ_TEST_SEED, or 1. */
unsigned int test_seed(void);
void become_user(uid_t user);
/* Keeps the caller, and the threads that it starts, on one CPU. */
void pin_to(int cpu);

/* MUXQ_BACKEND must be set, so that a fallback cannot pass for the module. */
struct muxq *queue_with(struct muxq_opts opts);
#define open_queue(...) queue_with((struct muxq_opts){ __VA_ARGS__ })
bool policy_is_always(void);

muxq_source add(struct muxq *q, int fd, uint32_t events, uint64_t token);
/* Waits for one event. */
struct muxq_event next(struct muxq *q);
/* The same, and releases it. */
struct muxq_event take(struct muxq *q);
/* Takes events until all of @events have shown. */
void await(struct muxq *q, uint32_t events);
/* Releases whatever is ready, and returns how many that was. */
int drain(struct muxq *q);
bool quiet(struct muxq *q);
bool readable(int fd, int64_t timeout_ns);

int count_fds(void);
int new_eventfd(unsigned int count);
void ring(int fd);
uint64_t hush(int fd);
/* Adds @count eventfds, with their places in @fds as tokens. */
void add_eventfds(struct muxq *q, int *fds, int count, bool ready);

struct sockaddr_in loopback(int port);
/* Binds a non-blocking socket to a free port on loopback. */
int bound_socket(int type, struct sockaddr_in *address);
int connect_to(struct sockaddr_in address);
/* The first is non-blocking. */
void tcp_pair(int fds[2]);
void unix_pair(int fds[2]);

/* A thread that makes one call to muxq_wait(). */
struct waiter {
	struct muxq *q;
	int64_t timeout_ns;
	pthread_t thread;
	atomic_int tid;
	atomic_bool done;
	int result;
	struct muxq_event event;
};

void *waiter_run(void *waiter);
/* Returns once the thread is asleep, or done. */
void waiter_start(struct waiter *waiter, struct muxq *q, int64_t timeout_ns);
int waiter_join(struct waiter *waiter);
bool newest_threads_sleep(int count);
pthread_t spawn(void *(*run)(void *arg), void *arg);
/* Returns the exit status, or 128 and the signal. */
int reap(pid_t pid);

/* The number after "KEY" at the start of a line; "" reads the first line. */
long read_key(const char *key, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
void write_file(const char *path, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
long fdinfo(struct muxq *q, const char *name);
long sysfs(const char *name);

#define TRACING "/sys/kernel/tracing/"
long traced_events(void);

#endif
