// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <glob.h>
#include <grp.h>
#include <netinet/tcp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/wait.h>
#include <time.h>

#include "helpers.h"

void fatal(const char *file, int line, const char *what)
{
	fprintf(stderr, "# %s:%d: failed: %s (errno: %m)\n", file, line, what);
	_exit(1);
}

void become_user(uid_t user)
{
	must(!setgroups(0, NULL) && !setgid(user) && !setuid(user));
}

int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 * MS + now.tv_nsec;
}

void pause_ns(int64_t ns)
{
	usleep(ns / 1000);
}

unsigned int test_seed(void)
{
	unsigned int seed = atoi(getenv("MUXQ_TEST_SEED") ?: "1");
	static bool said;

	if (!said)
		fprintf(stderr, "# MUXQ_TEST_SEED=%u\n", seed);
	said = true;
	return seed;
}

struct muxq *queue_with(struct muxq_opts opts)
{
	struct muxq *q;

	must(getenv("MUXQ_BACKEND"));
	opts.size = sizeof(opts);
	errno = -muxq_open(&q, &opts);
	must(!errno);
	return q;
}

bool policy_is_always(void)
{
	return !strcmp(getenv("MUXQ_POLICY") ?: "", "always");
}

muxq_source add(struct muxq *q, int fd, uint32_t events, uint64_t token)
{
	muxq_source source;

	errno = -muxq_add(q, fd, events, token, &source);
	must(!errno);
	return source;
}

struct muxq_event next(struct muxq *q)
{
	struct muxq_event event;

	must(muxq_wait(q, &event, 1, PATIENCE) == 1);
	return event;
}

struct muxq_event take(struct muxq *q)
{
	struct muxq_event event = next(q);

	must(muxq_release(q, event.source, 0) == 0);
	return event;
}

void await(struct muxq *q, uint32_t events)
{
	while (events)
		events &= ~take(q).events;
}

int drain(struct muxq *q)
{
	struct muxq_event event;
	int count = 0;

	for (; muxq_wait(q, &event, 1, 0) == 1; count++)
		must(!event.source || muxq_release(q, event.source, 0) == 0);
	return count;
}

bool quiet(struct muxq *q)
{
	struct muxq_event event;

	return muxq_wait(q, &event, 1, 0) == 0 &&
	       muxq_wait(q, &event, 1, QUIET) == 0;
}

bool readable(int fd, int64_t timeout_ns)
{
	struct pollfd pfd = { .fd = fd, .events = POLLIN };

	return poll(&pfd, 1, timeout_ns / MS) == 1;
}

int count_fds(void)
{
	glob_t found;
	int count;

	must(!glob("/proc/self/fd/*", GLOB_NOSORT, NULL, &found));
	count = found.gl_pathc;
	globfree(&found);
	return count;
}

int new_eventfd(unsigned int count)
{
	int fd = eventfd(count, EFD_NONBLOCK);

	must(fd >= 0);
	return fd;
}

void ring(int fd)
{
	must(eventfd_write(fd, 1) == 0);
}

uint64_t hush(int fd)
{
	eventfd_t count;

	return eventfd_read(fd, &count) ? 0 : count;
}

void add_eventfds(struct muxq *q, int *fds, int count, bool ready)
{
	for (int i = 0; i < count; i++) {
		fds[i] = new_eventfd(ready);
		add(q, fds[i], POLLIN, i);
	}
}

struct sockaddr_in loopback(int port)
{
	return (struct sockaddr_in){
		.sin_family = AF_INET,
		.sin_port = htons(port),
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};
}

int bound_socket(int type, struct sockaddr_in *address)
{
	int fd = socket(AF_INET, type | SOCK_NONBLOCK, 0);
	socklen_t size = sizeof(*address);

	*address = loopback(0);
	must(bind(fd, (void *)address, size) == 0);
	must(getsockname(fd, (void *)address, &size) == 0);
	must(type != SOCK_STREAM || listen(fd, 128) == 0);
	return fd;
}

int connect_to(struct sockaddr_in address)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0), on = 1;

	must(connect(fd, (void *)&address, sizeof(address)) == 0);
	must(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) == 0);
	return fd;
}

void tcp_pair(int fds[2])
{
	struct sockaddr_in address;
	int listener = bound_socket(SOCK_STREAM, &address);

	fds[1] = connect_to(address);
	must(readable(listener, PATIENCE));
	fds[0] = accept4(listener, NULL, NULL, SOCK_NONBLOCK);
	must(fds[0] >= 0);
	close(listener);
}

void unix_pair(int fds[2])
{
	must(socketpair(AF_UNIX, SOCK_STREAM, 0, fds) == 0);
	must(fcntl(fds[0], F_SETFL, O_NONBLOCK) == 0);
}

pthread_t spawn(void *(*run)(void *arg), void *arg)
{
	pthread_t thread;

	must(pthread_create(&thread, NULL, run, arg) == 0);
	return thread;
}

int reap(pid_t pid)
{
	int status;

	must(waitpid(pid, &status, 0) == pid);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/* Leaves the rest of the line in @line, or returns false. */
static bool find_line(const char *path, const char *key, char line[256])
{
	FILE *file = fopen(path, "re");
	size_t skip = strlen(key);
	bool found = false;

	while (file && !found && fgets(line, 256, file))
		found = !strncmp(line, key, skip);
	if (found)
		memmove(line, line + skip, strlen(line + skip) + 1);
	if (file)
		fclose(file);
	return found;
}

void pin_to(int cpu)
{
	cpu_set_t set = {};

	CPU_SET(cpu, &set);
	must(sched_setaffinity(0, sizeof(set), &set) == 0);
}

static bool asleep(int tid)
{
	char path[64], line[256];

	sprintf(path, "/proc/self/task/%d/status", tid);
	return find_line(path, "State:\t", line) && line[0] == 'S';
}

bool newest_threads_sleep(int count)
{
	struct dirent **tasks;
	/* The directory is in order of creation. */
	int total = scandir("/proc/self/task", &tasks, NULL, NULL);
	bool all = true;

	must(total > count);
	while (total--) {
		if (count-- > 0 && !asleep(atoi(tasks[total]->d_name)))
			all = false;
		free(tasks[total]);
	}
	free(tasks);
	return all;
}

void *waiter_run(void *arg)
{
	struct waiter *w = arg;

	w->tid = gettid();
	w->result = muxq_wait(w->q, &w->event, 1, w->timeout_ns);
	w->done = true;
	return NULL;
}

void waiter_start(struct waiter *w, struct muxq *q, int64_t timeout_ns)
{
	*w = (struct waiter){ .q = q, .timeout_ns = timeout_ns };
	w->thread = spawn(waiter_run, w);
	eventually(w->done || (w->tid && asleep(w->tid)));
}

int waiter_join(struct waiter *w)
{
	eventually(w->done);
	must(pthread_join(w->thread, NULL) == 0);
	return w->result;
}

long read_key(const char *key, const char *format, ...)
{
	char path[256], line[256];
	va_list args;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	must(find_line(path, key, line));
	return atol(line);
}

void write_file(const char *path, const char *format, ...)
{
	int fd = open(path, O_WRONLY | O_TRUNC);
	va_list args;

	va_start(args, format);
	must(vdprintf(fd, format, args) > 0);
	va_end(args);
	close(fd);
}

long fdinfo(struct muxq *q, const char *name)
{
	char key[64];

	sprintf(key, "muxq_%s:", name);
	return read_key(key, "/proc/self/fdinfo/%d", muxq_fd(q));
}

long sysfs(const char *name)
{
	return read_key("", "/sys/kernel/muxq/%s", name);
}

long traced_events(void)
{
	return read_key("# entries-in-buffer/entries-written:",
			TRACING "trace");
}
