/* SPDX-License-Identifier: MIT */
/* Atomics, time and calls to libc, for all of the library. */
#ifndef MUXQ_UTIL_H
#define MUXQ_UTIL_H

#include <errno.h>
#include <muxq.h>
#include <muxq_abi.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/ioctl.h>
#include <time.h>

#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)
#define container_of(p, type, member) \
	((type *)((uintptr_t)(p)-offsetof(type, member)))
#define MUXQ_CACHE_ALIGNED __attribute__((aligned(128)))
#define MUXQ_OUT_OF_LINE __attribute__((__noinline__))

#define load_relaxed(p) __atomic_load_n(p, __ATOMIC_RELAXED)
#define load_acquire(p) __atomic_load_n(p, __ATOMIC_ACQUIRE)
#define load_seq_cst(p) __atomic_load_n(p, __ATOMIC_SEQ_CST)
#define store_relaxed(p, v) __atomic_store_n(p, v, __ATOMIC_RELAXED)
#define store_release(p, v) __atomic_store_n(p, v, __ATOMIC_RELEASE)
#define add_fetch(p, v) __atomic_add_fetch(p, v, __ATOMIC_SEQ_CST)
/* On failure, *@old becomes the value that was found. */
#define compare_swap(p, old, new)                                         \
	__atomic_compare_exchange_n(p, old, new, false, __ATOMIC_SEQ_CST, \
				    __ATOMIC_ACQUIRE)

/*
 * In C, even a seq_cst exchange lets a later relaxed load pass its store. This
 * makes it a full barrier, as it is in the kernel, and on x86 in any case.
 */
static inline void barrier_after_swap(void)
{
#if !defined(__x86_64__) && !defined(__i386__)
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
#endif
}

#define swap_with_barrier(p, v)                                      \
	({                                                           \
		typeof(*(p)) was =                                   \
			__atomic_exchange_n(p, v, __ATOMIC_SEQ_CST); \
		barrier_after_swap();                                \
		was;                                                 \
	})

#define NSEC_PER_SEC 1000000000LL

/* Flags without the bits that tell them from those of other calls. */
#define FLAG_BITS(flags) ((flags)&0xffU)

/* Reading the clock is left until a wait finds nothing to claim. */
struct muxq_timeout {
	int64_t ns;
	int64_t deadline;
	bool dropped; /* events that the application is not to see have taken places */
	bool interrupted; /* by a signal, though the wait found events */
};

static inline int64_t muxq_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

static inline struct timespec muxq_timespec(int64_t ns)
{
	return (struct timespec){ ns / NSEC_PER_SEC, ns % NSEC_PER_SEC };
}

static inline int64_t muxq_deadline(struct muxq_timeout *timeout)
{
	if (timeout->ns < 0)
		return MUXQ_NO_DEADLINE;
	if (!timeout->deadline &&
	    __builtin_add_overflow(muxq_now(), timeout->ns, &timeout->deadline))
		timeout->deadline = INT64_MAX;
	return timeout->deadline;
}

/* Turns libc's -1 and errno into a negative errno. */
static inline int muxq_result(long ret)
{
	return ret < 0 ? -errno : (int)ret;
}

/* Brackets calls to open(), read(), close() and their like. */
static inline int muxq_cancel_disable(void)
{
	int state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	return state;
}

static inline void muxq_cancel_restore(int state)
{
	pthread_setcancelstate(state, NULL);
}

static inline int muxq_set_nonblocking(int fd)
{
	int on = 1;

	return muxq_result(ioctl(fd, FIONBIO, &on));
}

#endif /* MUXQ_UTIL_H */
