// SPDX-License-Identifier: MIT
/* The backend on muxq.ko. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "rings.h"

/* Below this, the time to spin is not worth reading the clock for. */
#define MIN_SPIN_NS 1000
/* Once spinning has stopped paying, one wait in this many tries it again. */
#define SPIN_RETRY_PERIOD 128
#define SPINS_PER_CLOCK_READ 8

struct kernel_queue {
	struct muxq q;
	size_t map_size;
	/* The flags that mean a wait has to enter the kernel for its work. */
	uint32_t serve_flags;
	uint32_t max_spin_ns;

	/* Hints, so a lost update does no harm. */
	uint32_t spin_ns MUXQ_CACHE_ALIGNED;
	uint32_t spins_skipped;
};

static struct kernel_queue *kernel_queue(struct muxq *q)
{
	return (struct kernel_queue *)q;
}

static int call(struct muxq *q, unsigned long request, const void *arg)
{
	return muxq_result(ioctl(q->fd, request, arg));
}

static int kernel_setup(struct kernel_queue *k, const struct muxq_opts *opts)
{
	bool always = opts->policy == MUXQ_POLICY_ALWAYS;
	struct muxq_setup setup = {
		.version = MUXQ_ABI_VERSION,
		.flags = always ? MUXQ_SETUP_ALWAYS : 0,
		.ring_entries = opts->ring_entries,
		.max_sources = opts->max_sources,
		.max_posts = opts->max_posts,
	};
	char *base;
	int err;

	err = call(&k->q, MUXQ_IOC_SETUP, &setup);
	if (err)
		return err;
	base = mmap(NULL, setup.map_size, PROT_READ | PROT_WRITE, MAP_SHARED,
		    k->q.fd, 0);
	if (base == MAP_FAILED)
		return -errno;

	k->map_size = setup.map_size;
	k->q.rings.shared = (void *)base;
	k->q.rings.events = (void *)(base + setup.events_offset);
	k->q.rings.returns = (void *)(base + setup.returns_offset);
	k->q.rings.mask = opts->ring_entries - 1;
	k->q.words = (void *)(base + setup.words_offset);
	k->serve_flags = MUXQ_SHARED_CALLED |
			 (always ? MUXQ_SHARED_FULL : MUXQ_SHARED_UNSERVED);
	if (opts->spin_ns > 0 && sysconf(_SC_NPROCESSORS_ONLN) > 1)
		k->max_spin_ns = opts->spin_ns;
	k->spin_ns = k->max_spin_ns;
	return 0;
}

static void kernel_close(struct muxq *q)
{
	struct kernel_queue *k = kernel_queue(q);

	/* A forked child never had the mapping, and may have reused its place. */
	if (k->map_size && !muxq_check(q))
		munmap(k->q.rings.shared, k->map_size);
	if (q->fd >= 0)
		close(q->fd);
	free(k);
}

static int kernel_open(struct muxq **q, const struct muxq_opts *opts)
{
	struct kernel_queue *k = muxq_queue_alloc(sizeof(*k));
	int err;

	if (!k)
		return -ENOMEM;
	k->q.backend = &muxq_kernel_backend;
	k->q.max_sources = opts->max_sources;
	k->q.fd = open("/dev/muxq", O_RDWR | O_CLOEXEC);
	err = k->q.fd < 0 ? -errno : kernel_setup(k, opts);
	if (err)
		kernel_close(&k->q);
	else
		*q = &k->q;
	return err;
}

static int kernel_grow(struct muxq *q)
{
	return call(q, MUXQ_IOC_GROW, NULL);
}

static int kernel_add(struct muxq *q, muxq_source source, int fd,
		      uint32_t events, uint64_t token)
{
	struct muxq_ctl ctl = {
		.source = source,
		.token = token,
		.events = events,
	};

	if (fd == MUXQ_NO_FD)
		ctl.flags = MUXQ_CTL_NO_FILE;
	else
		ctl.fd = fd;
	return call(q, MUXQ_IOC_ADD, &ctl);
}

static int kernel_modify(struct muxq *q, muxq_source source, uint32_t events)
{
	struct muxq_ctl ctl = { .source = source, .events = events };

	return call(q, MUXQ_IOC_MODIFY, &ctl);
}

static void kernel_remove(struct muxq *q, muxq_source source)
{
	struct muxq_ctl ctl = { .source = source };

	call(q, MUXQ_IOC_REMOVE, &ctl);
}

static void kernel_requeue(struct muxq *q, muxq_source source, uint64_t why)
{
	struct kernel_queue *k = kernel_queue(q);

	while (!muxq_return(&k->q.rings, source))
		if (call(q, MUXQ_IOC_KICK, NULL))
			return;
	if (muxq_flags_set(&k->q, MUXQ_SHARED_NEED_WAKE))
		call(q, MUXQ_IOC_KICK, NULL);
}

/* The kernel has more, and sleepers, and counts on whoever empties the ring. */
void muxq_kick_if_empty(struct muxq *q)
{
	if (muxq_ring_empty(&q->rings))
		call(q, MUXQ_IOC_KICK, NULL);
}

static MUXQ_OUT_OF_LINE unsigned int
claim_many(struct kernel_queue *k, struct muxq_event *events, unsigned int max)
{
	return muxq_kick_after(&k->q, muxq_claim_many(&k->q, events, max));
}

static __always_inline unsigned int
claim(struct kernel_queue *k, struct muxq_event *events, unsigned int max)
{
	const struct muxq_shared *shared = k->q.rings.shared;

	if (max > 1 &&
	    load_relaxed(&shared->tail) - load_relaxed(&shared->head) > 1)
		return claim_many(k, events, max);
	return muxq_kick_after(&k->q, muxq_claim_one(&k->q, events));
}

unsigned int muxq_kernel_claim(struct muxq *q, struct muxq_event *events,
			       unsigned int max)
{
	return claim(kernel_queue(q), events, max);
}

/* Rule F. */
static bool unserved(struct kernel_queue *k, uint32_t flags)
{
	return muxq_returns_pending(&k->q.rings) ||
	       load_acquire(&k->q.rings.shared->flags) & flags;
}

/* Serves first, so that one event shows all that has happened to a source. */
static MUXQ_OUT_OF_LINE int
wait_now(struct kernel_queue *k, struct muxq_event *events, unsigned int max)
{
	const struct muxq_shared *shared = k->q.rings.shared;
	int more = unserved(k, MUXQ_SHARED_UNSERVED) ||
		   load_relaxed(&k->q.port);
	unsigned int count = 0, got;

	do {
		__u64 head = load_acquire(&shared->head);
		unsigned long want = max - count;

		if (more && load_relaxed(&shared->tail) - head < want)
			more = call(&k->q, MUXQ_IOC_SERVE, (void *)want);
		if (more < 0)
			return count ? (int)count : more;
		got = claim_many(k, events + count, want);
		count += got;
	} while (count < max &&
		 (more || (got && !muxq_ring_empty(&k->q.rings))));
	return count;
}

static inline void cpu_relax(void)
{
#if defined(__x86_64__) || defined(__i386__)
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	__asm__ __volatile__("yield");
#endif
}

static uint32_t spin_budget(struct kernel_queue *k)
{
	uint32_t ns = load_relaxed(&k->spin_ns);
	uint32_t skipped;

	if (ns >= MIN_SPIN_NS || ns == k->max_spin_ns)
		return ns;
	skipped = load_relaxed(&k->spins_skipped) + 1;
	store_relaxed(&k->spins_skipped, skipped);
	return skipped % SPIN_RETRY_PERIOD ? 0 : k->max_spin_ns;
}

/*
 * Returns whether an entry came. The kernel knows nothing of spinners, so that
 * one that is preempted holds nothing up. It would wake a sleeper in any case,
 * which is why nobody spins beside one.
 */
static MUXQ_OUT_OF_LINE bool spin(struct kernel_queue *k, int64_t deadline)
{
	const uint32_t give_up = k->serve_flags | MUXQ_SHARED_NEED_WAKE;
	const struct muxq_port *port = load_acquire(&k->q.port);
	uint32_t budget, i;
	int64_t until;

	if (unserved(k, give_up) || (port && muxq_port_unattended(port)))
		return false;
	budget = spin_budget(k);
	if (!budget)
		return false;
	until = muxq_now() + budget;
	if (deadline >= 0 && until > deadline)
		return false;

	for (i = 1; i % SPINS_PER_CLOCK_READ || muxq_now() < until; i++) {
		if (!muxq_ring_empty(&k->q.rings)) {
			if (load_relaxed(&k->spin_ns) != k->max_spin_ns)
				store_relaxed(&k->spin_ns, k->max_spin_ns);
			return true;
		}
		if (unserved(k, give_up))
			return false;
		cpu_relax();
	}
	store_relaxed(&k->spin_ns, load_relaxed(&k->spin_ns) / 2);
	return false;
}

static MUXQ_OUT_OF_LINE int wait_slowly(struct kernel_queue *k,
					struct muxq_event *events,
					unsigned int max,
					struct muxq_timeout *timeout)
{
	struct muxq_sleep args = {
		.deadline_ns = muxq_deadline(timeout),
		.max = max,
	};
	bool spun = k->max_spin_ns && spin(k, args.deadline_ns);
	unsigned int count;
	int err;

	do {
		err = spun ? 0 : call(&k->q, MUXQ_IOC_WAIT, &args);
		spun = false;
		if (err == -ESHUTDOWN)
			return err;
		/* Also after a failure: the kernel counts on this claim. */
		count = claim(k, events, max);
	} while (!count && !err);

	timeout->interrupted = err == -EINTR;
	if (count)
		return count;
	return err == -ETIME ? 0 : err;
}

static int kernel_wait(struct muxq *q, struct muxq_event *events,
		       unsigned int max, struct muxq_timeout *timeout)
{
	struct kernel_queue *k = kernel_queue(q);

	if (!timeout->ns)
		return wait_now(k, events, max);
	return (int)claim(k, events, max) ?:
					    wait_slowly(k, events, max, timeout);
}

static int kernel_post(struct muxq *q, uint64_t token, uint64_t value)
{
	struct muxq_posting posting = { .token = token, .value = value };

	return call(q, MUXQ_IOC_POST, &posting);
}

static int kernel_stop(struct muxq *q)
{
	return call(q, MUXQ_IOC_STOP, NULL);
}

const struct muxq_backend_ops muxq_kernel_backend = {
	.id = MUXQ_BACKEND_KERNEL,
	.open = kernel_open,
	.close = kernel_close,
	.grow = kernel_grow,
	.add = kernel_add,
	.modify = kernel_modify,
	.remove = kernel_remove,
	.requeue = kernel_requeue,
	.wait = kernel_wait,
	.post = kernel_post,
	.stop = kernel_stop,
};
