// SPDX-License-Identifier: MIT
#include <err.h>
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "util.h"

void fail(const char *file, int line, const char *what)
{
	err(1, "%s:%d: %s", file, line, what);
}

void *zalloc(size_t count, size_t size)
{
	void *memory = calloc(count ?: 1, size);

	must(memory);
	return memory;
}

pthread_t spawn(void *(*run)(void *arg), void *arg)
{
	pthread_t thread;

	errno = pthread_create(&thread, NULL, run, arg);
	must(!errno);
	return thread;
}

int64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	must(!clock_gettime(clock, &now));
	return now.tv_sec * SECOND + now.tv_nsec;
}

int64_t now_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

void sleep_until(int64_t ns)
{
	struct timespec until = { ns / SECOND, ns % SECOND };

	while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL))
		;
}

void settle(void)
{
	sleep_until(now_ns() + 2 * SECOND);
}

/* Idle time is measured exactly, where busy time is only sampled. */
int64_t busy_ns(void)
{
	FILE *file = fopen("/proc/stat", "re");
	long idle, iowait;

	must(file &&
	     fscanf(file, "cpu %*d %*d %*d %ld %ld", &idle, &iowait) == 2);
	fclose(file);
	return now_ns() * sysconf(_SC_NPROCESSORS_ONLN) -
	       (idle + iowait) * (SECOND / sysconf(_SC_CLK_TCK));
}

/* The process's first thread is never pinned. */
static cpu_set_t usable_set(void)
{
	cpu_set_t set;

	must(!sched_getaffinity(getpid(), sizeof(set), &set));
	return set;
}

int usable_cpus(void)
{
	cpu_set_t set = usable_set();

	return CPU_COUNT(&set);
}

void pin_to(int nth)
{
	cpu_set_t usable = usable_set(), one = {};
	int cpu = 0;

	nth %= CPU_COUNT(&usable);
	while (!CPU_ISSET(cpu, &usable) || nth--)
		cpu++;
	CPU_SET(cpu, &one);
	must(!sched_setaffinity(0, sizeof(one), &one));
}

long read_key(const char *path, const char *key)
{
	FILE *file = fopen(path, "re");
	char line[256];

	if (!file)
		err(1, "%s", path);
	do {
		if (!fgets(line, sizeof(line), file))
			errx(1, "%s has no %s", path, key);
	} while (strncmp(line, key, strlen(key)));
	fclose(file);
	return atol(line + strlen(key));
}

int64_t process_ns(pid_t pid)
{
	clockid_t clock;

	must(!clock_getcpuclockid(pid, &clock));
	return clock_ns(clock);
}

int64_t server_ns(pid_t pid)
{
	static pid_t muxers[CPU_SETSIZE];
	static int count;
	int64_t ns = process_ns(pid);

	if (!count) {
		FILE *list = popen("pgrep '^muxq/[0-9]+$'", "re");

		while (count < CPU_SETSIZE &&
		       fscanf(list, "%d", &muxers[count]) == 1)
			count++;
		must(!pclose(list));
	}
	for (int i = 0; i < count; i++)
		ns += process_ns(muxers[i]);
	return ns;
}

long context_switches(int who)
{
	struct rusage usage;

	must(!getrusage(who, &usage));
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

static int compare(const void *a, const void *b)
{
	double x = *(const double *)a, y = *(const double *)b;

	return (x > y) - (x < y);
}

double quantile(double *values, size_t count, double share)
{
	qsort(values, count, sizeof(*values), compare);
	return values[(size_t)(share * (count - 1) + 0.5)];
}

struct sockaddr_in loopback(int port)
{
	return (struct sockaddr_in){ .sin_family = AF_INET,
				     .sin_port = htons(port),
				     .sin_addr = { htonl(INADDR_LOOPBACK) } };
}

void set_option(int fd, int level, int name, int value)
{
	must(!setsockopt(fd, level, name, &value, sizeof(value)));
}

int listen_loopback(struct sockaddr_in *address, int backlog)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof(*address);

	*address = loopback(0);
	must(!bind(fd, (void *)address, size) && !listen(fd, backlog) &&
	     !getsockname(fd, (void *)address, &size));
	return fd;
}
