/* SPDX-License-Identifier: MIT */
/* What logic/ takes from the kernel, for the epoll backend. */
#ifndef MUXQ_BASE_H
#define MUXQ_BASE_H

#include <limits.h>
#include <muxq_engine_abi.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "alarms.h"
#include "lists.h"

typedef uint8_t u8;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int64_t s64;

#define kvec iovec
#define noinline __attribute__((__noinline__))
#define ____cacheline_aligned_in_smp

#define U32_MAX UINT32_MAX
#define BITS_PER_LONG (sizeof(long) * CHAR_BIT)
#define BIT(n) (1U << (n))
#define __ffs(word) __builtin_ctzl(word)
#define fls64(word) (64 - __builtin_clzll(word))
#define time_before(a, b) ((long)((a) - (b)) < 0)
#define lower_32_bits(n) ((u32)(n))
#define is_power_of_2(n) (__builtin_popcount(n) == 1)
#define round_up(n, step) (((n) + (step)-1) / (step) * (step))
#define sign_extend64(n, top) ((s64)((n) << (63 - (top))) >> (63 - (top)))
#define struct_size(p, array, n) (sizeof(*(p)) + (n) * sizeof(*(p)->array))
#define choose(a, op, b, x, y)       \
	({                           \
		__auto_type x = (a); \
		__auto_type y = (b); \
		x op y ? x : y;      \
	})
#define min(a, b) choose(a, <, b, min_a, min_b)
#define max(a, b) choose(a, >, b, max_a, max_b)
#define min_t(type, a, b) min((type)(a), (type)(b))

#define MAX_ERRNO 4095
#define ERR_PTR(err) ((void *)(long)(err))
#define PTR_ERR(p) ((int)(long)(p))
#define IS_ERR(p) ((unsigned long)(p) > -4096UL)

#define kvmalloc(size, ...) malloc(size)
#define kvcalloc(count, size, ...) calloc(count, size)
#define kvfree(p) free(p)

/* These guard the kernel against its users, or against stalls. */
#define array_index_nospec(index, ...) (index)
#define lockdep_assert_held(lock) ((void)(lock))
#define lockdep_assert(...) ((void)0)
#define cond_resched() ((void)0)

#define READ_ONCE(x) load_relaxed(&(x))
#define WRITE_ONCE(x, value) store_relaxed(&(x), value)
#define smp_load_acquire load_acquire
#define smp_store_release store_release
#define smp_mb __sync_synchronize
#define smp_mb__after_atomic __sync_synchronize
#define barrier() __atomic_signal_fence(__ATOMIC_SEQ_CST)
#define xchg swap_with_barrier
#define cmpxchg __sync_val_compare_and_swap

typedef int atomic_t;
typedef int refcount_t;
typedef long atomic_long_t;
typedef int64_t atomic64_t;

#define atomic_set store_relaxed
#define atomic_inc(p) add_fetch(p, 1)
#define atomic_long_add(n, p) add_fetch(p, n)
#define atomic_long_sub(n, p) add_fetch(p, -(long)(n))
#define atomic64_read load_relaxed
#define atomic64_try_cmpxchg compare_swap
#define refcount_set store_relaxed
#define refcount_inc atomic_inc
#define refcount_dec_and_test(p) (!add_fetch(p, -1))

static inline int atomic_dec_if_positive(atomic_t *p)
{
	int old = load_relaxed(p);

	while (old > 0 && !compare_swap(p, &old, old - 1))
		;
	return old - 1;
}

static inline bool test_bit(u32 n, const unsigned long *map)
{
	return load_relaxed(&map[n / BITS_PER_LONG]) >> n % BITS_PER_LONG & 1;
}

static inline bool test_and_set_bit(u32 n, unsigned long *map)
{
	unsigned long bit = 1UL << n % BITS_PER_LONG;

	return __sync_fetch_and_or(&map[n / BITS_PER_LONG], bit) & bit;
}

static inline void clear_bit_unlock(u32 n, unsigned long *map)
{
	__sync_fetch_and_and(&map[n / BITS_PER_LONG],
			     ~(1UL << n % BITS_PER_LONG));
}

struct mutex {
	pthread_mutex_t mutex;
};

typedef struct mutex spinlock_t;

#define mutex_init(m) pthread_mutex_init(&(m)->mutex, NULL)
#define mutex_destroy(m) pthread_mutex_destroy(&(m)->mutex)
#define mutex_lock(m) pthread_mutex_lock(&(m)->mutex)
#define mutex_trylock(m) (!pthread_mutex_trylock(&(m)->mutex))
#define mutex_unlock(m) pthread_mutex_unlock(&(m)->mutex)
#define spin_lock_init mutex_init
#define spin_lock mutex_lock
#define spin_unlock mutex_unlock

struct muxq_socket {
	int fd;
	u64 cookie; /* the kernel's number for it, which no other socket gets */
	u64 checked; /* the turn in which @fd last led to it */
	bool tls;
	bool stops_short; /* a read may, and leave something that has had its event */
	unsigned long busy; /* under TLS: when it was last seen to have output */
};

/* In milliseconds. */
static inline unsigned long muxq_clock(void)
{
	return muxq_now() / 1000000;
}

static inline unsigned long muxq_ticks(u32 ms)
{
	return ms;
}

/* Only workers take turns here. */
struct muxq_thread {
	u64 turn; /* counts them */
	int epoll_fd; /* that has the sockets of all engines */
};

#endif /* MUXQ_BASE_H */
