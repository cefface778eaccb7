/* SPDX-License-Identifier: MIT */
/* Clocks, threads, sockets and files. What fails here ends the benchmark. */
#ifndef BENCH_UTIL_H
#define BENCH_UTIL_H

#include <netinet/in.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#define ARRAY_SIZE(a) (sizeof(a) / sizeof((a)[0]))
#define MS 1000000LL
#define SECOND (1000 * MS)

void fail(const char *file, int line, const char *what)
	__attribute__((noreturn));
#define must(condition) \
	((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))

void *zalloc(size_t count, size_t size);
pthread_t spawn(void *(*run)(void *arg), void *arg);
int64_t clock_ns(clockid_t clock);
int64_t now_ns(void);
void sleep_until(int64_t ns);
/* Lets deferred work, such as the teardown of the last contender, finish. */
void settle(void);
/* How long all CPUs together have not been idle. */
int64_t busy_ns(void);
/* The CPU time of a process. */
int64_t process_ns(pid_t pid);
/* The same with that of the module's muxers. */
int64_t server_ns(pid_t pid);
int usable_cpus(void);
void pin_to(int nth_usable_cpu);
/* The number after @key at the start of a line of the file. */
long read_key(const char *path, const char *key);
/* Of RUSAGE_SELF or RUSAGE_THREAD. */
long context_switches(int who);
/* Sorts the values. */
double quantile(double *values, size_t count, double share);

struct sockaddr_in loopback(int port);
void set_option(int fd, int level, int name, int value);
/* On a free port of loopback, which it puts in @address. */
int listen_loopback(struct sockaddr_in *address, int backlog);

#endif
