// SPDX-License-Identifier: MIT
/*
 * A wait on the module: which ring to claim from, and when to enter the kernel. The
 * rules by letter are in muxq_abi.h.
 */
#include "engine/rings.h"
#include "lanes.h"

/* Below this, the time to spin is not worth reading the clock for. */
#define MIN_SPIN_NS 1000
/* Once spinning has stopped paying, one wait in this many tries it again. */
#define SPIN_RETRY_PERIOD 128
#define SPINS_PER_CLOCK_READ 8

/* Rule E: follows a full barrier. A worker's next wait will see to the work. */
static void kick_for_sleepers(struct muxq_mapped *m)
{
	bool worker = muxq_self.ticket && muxq_self.queue == &m->q;

	if (load_seq_cst(&m->shared->sleepers) &&
	    !(worker && load_seq_cst(&m->shared->timing)))
		muxq_call(&m->q, MUXQ_IOC_KICK, NULL);
}

/* Returns false if the return ring is full. */
static bool put_back(struct muxq_mapped *m, muxq_source source)
{
	uint32_t pos = load_relaxed(&m->shared->return_hint);
	uint32_t mask = m->rings->mask;

	for (;; pos++) {
		uint32_t head = load_acquire(&m->shared->return_head);
		__u64 empty;

		/* A preempted worker may have put back an old hint. */
		if (pos - head > mask + 1)
			pos = head;
		if (pos - head > mask)
			return false;
		empty = pos;
		if (compare_swap(&m->returns[pos & mask], &empty, source))
			break; /* Rule D */
	}
	/* Rule D: pairs with itself in other workers, through the hint. */
	__atomic_thread_fence(__ATOMIC_ACQ_REL);
	store_relaxed(&m->shared->return_hint, pos + 1);
	return true;
}

void muxq_lanes_requeue(struct muxq *q, muxq_source source, uint64_t why)
{
	struct muxq_mapped *m = muxq_mapped(q);

	while (!put_back(m, source))
		if (muxq_call(&m->q, MUXQ_IOC_KICK, NULL))
			return;
	add_fetch(&m->shared->news, 1); /* Rule I */
	kick_for_sleepers(m);
}

/* Rule F. */
static bool unserved(const struct muxq_mapped *m, uint32_t flags)
{
	uint32_t head = load_acquire(&m->shared->return_head);

	return load_acquire(&m->returns[head & m->rings->mask]) != head ||
	       load_acquire(&m->shared->flags) & flags;
}

static MUXQ_OUT_OF_LINE unsigned int claim_many(struct muxq_mapped *m,
						const struct muxq_ring *ring,
						struct muxq_event *events,
						unsigned int max)
{
	return muxq_claim_many(&m->q, ring, events, max);
}

static __always_inline unsigned int claim(struct muxq_mapped *m,
					  const struct muxq_ring *ring,
					  struct muxq_event *events,
					  unsigned int max)
{
	const struct muxq_ends *ends = ring->ends;

	if (max > 1 &&
	    load_relaxed(&ends->tail) - load_relaxed(&ends->head) > 1)
		return claim_many(m, ring, events, max);
	return muxq_claim_one(&m->q, ring, events);
}

/* From a ring that is not the caller's. If it runs a @lane, the sources move there. */
static unsigned int claim_elsewhere(struct muxq_mapped *m,
				    const struct muxq_ring *ring,
				    const struct muxq_ring *lane,
				    struct muxq_event *events, unsigned int max)
{
	unsigned int i, count = claim(m, ring, events, max);

	/* The kernel has more, and counts on whoever empties a ring. */
	if (unlikely(load_seq_cst(&m->shared->flags) & MUXQ_SHARED_FULL) &&
	    !muxq_ring_depth(ring))
		kick_for_sleepers(m);
	if (!lane || !count)
		return count;

	store_relaxed(&lane->ends->elsewhere,
		      load_relaxed(&lane->ends->elsewhere) + 1);
	for (i = 0; i < count; i++) {
		uint64_t *word, change;

		if (!muxq_is_handle(events[i].source))
			continue;
		/* Only its owner changes a claimed source's lane. */
		word = &m->q.words[muxq_index(events[i].source)];
		change = (load_relaxed(word) & MUXQ_WORD_LANE) ^
			 lane->number << MUXQ_WORD_LANE_SHIFT;
		if (change)
			__atomic_xor_fetch(word, change, __ATOMIC_RELAXED);
	}
	return count;
}

/* For a worker that runs no lane. */
unsigned int muxq_claim_shared(struct muxq *q, struct muxq_event *events,
			       unsigned int max)
{
	struct muxq_mapped *m = muxq_mapped(q);

	return claim_elsewhere(m, m->rings, NULL, events, max);
}

static const struct muxq_ring *next_ring(const struct muxq_mapped *m,
					 uint32_t *number)
{
	*number = *number + 1 < m->nr_rings ? *number + 1 : 0;
	return &m->rings[*number];
}

/* How many of a ring's entries are for any runner. */
static int64_t offered(const struct muxq_ring *ring)
{
	uint64_t head = load_acquire(&ring->ends->head);

	return load_acquire(ring->number ? &ring->ends->offered :
					   &ring->ends->tail) -
	       head;
}

/* Takes from the shared ring and from offers round-robin, so that none starves. */
static unsigned int claim_common(struct muxq_mapped *m,
				 const struct muxq_ring *lane,
				 struct muxq_event *events, unsigned int max)
{
	uint32_t offers = load_acquire(&m->shared->offers); /* Rule I */

	if (likely(offers == load_relaxed(&m->offers_taken)))
		return claim_elsewhere(m, m->rings, lane, events, max);

	for (uint32_t i = 0; i < m->nr_rings; i++) {
		const struct muxq_ring *ring =
			next_ring(m, &muxq_self.last_ring);
		int64_t count;

		while ((count = offered(ring)) > 0) {
			count = claim_elsewhere(m, ring, lane, events,
						count < max ? count : max);
			if (count)
				return count;
		}
	}
	store_relaxed(&m->offers_taken, offers);
	return 0;
}

/* Takes what it can from all rings, and starts after the one that it took from last. */
static unsigned int claim_anywhere(struct muxq_mapped *m,
				   struct muxq_event *events, unsigned int max)
{
	const struct muxq_ring *lane = muxq_own_lane(m);
	uint32_t number = muxq_self.last_ring;
	unsigned int count = 0;

	for (uint32_t i = 0; i < m->nr_rings && count < max; i++) {
		const struct muxq_ring *ring = next_ring(m, &number);

		while (count < max && muxq_ring_depth(ring)) {
			count += claim_elsewhere(m, ring, lane, events + count,
						 max - count);
			muxq_self.last_ring = number;
		}
	}
	return count;
}

/* Serves first, so that one event shows all that has happened to a source. */
static MUXQ_OUT_OF_LINE int
wait_now(struct muxq_mapped *m, struct muxq_event *events, unsigned int max)
{
	int more = unserved(m, MUXQ_SHARED_UNSERVED) ||
		   load_relaxed(&m->q.port);
	unsigned int count = 0;

	do {
		unsigned long want = max - count;

		if (more && muxq_ring_depth(m->rings) < want)
			more = muxq_call(&m->q, MUXQ_IOC_SERVE, (void *)want);
		if (more < 0)
			return count ? (int)count : more;
		count += claim_anywhere(m, events + count, want);
	} while (count < max && more);
	return count;
}

/*
 * A runner alternates between its lane and common work. What is unserved goes
 * behind the entries that were there when it noticed, and then this returns 0.
 */
static unsigned int claim_next(struct muxq_mapped *m,
			       const struct muxq_ring *lane,
			       struct muxq_event *events, unsigned int max)
{
	uint64_t news = load_acquire(&m->shared->news); /* Rule I */
	bool always = load_relaxed(&m->shared->flags) & MUXQ_SHARED_ALWAYS;
	uint32_t serve = always ? MUXQ_SHARED_FULL : MUXQ_SHARED_UNSERVED;
	struct muxq_self *self = &muxq_self;
	unsigned int count = 0;

	if (!unserved(m, MUXQ_SHARED_CALLED | serve))
		self->lap_end = 0;
	else if (!self->lap_end)
		self->lap_end = load_relaxed(&lane->ends->tail) + 1;
	if (self->lap_end &&
	    load_relaxed(&lane->ends->head) >= self->lap_end - 1) {
		self->lap_end = 0;
		return claim_common(m, lane, events, max);
	}

	self->lane_first = !self->lane_first;
	if (self->lane_first)
		count = claim(m, lane, events, max);
	if (!count)
		count = claim_common(m, lane, events, max);
	if (count)
		return count;
	if (!self->lap_end)
		self->news = news;
	return self->lane_first ? 0 : claim(m, lane, events, max);
}

static inline void cpu_relax(void)
{
#if defined(__x86_64__) || defined(__i386__)
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	__asm__ __volatile__("yield");
#endif
}

/* For a runner with nothing to do. Returns whether it may have something now. */
static MUXQ_OUT_OF_LINE bool spin(struct muxq_mapped *m, int64_t deadline)
{
	const struct muxq_port *port = load_acquire(&m->q.port);
	const struct muxq_ring *lane = muxq_only_lane(m);
	uint32_t budget, i;
	int64_t until;

	if (!lane || (port && muxq_port_unattended(port)))
		return false;
	budget = load_relaxed(&m->spin_ns);
	if (budget < MIN_SPIN_NS && budget != m->max_spin_ns) {
		uint32_t skipped = load_relaxed(&m->spins_skipped) + 1;

		store_relaxed(&m->spins_skipped, skipped);
		if (skipped % SPIN_RETRY_PERIOD)
			return false;
		budget = m->max_spin_ns;
	}
	until = muxq_now() + budget;
	if (deadline >= 0 && until > deadline)
		return false;

	for (i = 1; i % SPINS_PER_CLOCK_READ || muxq_now() < until; i++) {
		if (muxq_ring_depth(lane) || !muxq_only_lane(m)) {
			if (load_relaxed(&m->spin_ns) != m->max_spin_ns)
				store_relaxed(&m->spin_ns, m->max_spin_ns);
			return true;
		}
		cpu_relax();
	}
	store_relaxed(&m->spin_ns, load_relaxed(&m->spin_ns) / 2);
	return false;
}

/* The caller's own lane is empty, or it has news, or has no lane. */
static MUXQ_OUT_OF_LINE unsigned int
claim_slowly(struct muxq_mapped *m, struct muxq_event *events, unsigned int max)
{
	const struct muxq_ring *lane = muxq_own_lane(m);

	return lane ? claim_next(m, lane, events, max) : 0;
}

/* A wait ends with nothing only if no lane has anything. */
static MUXQ_OUT_OF_LINE int wait_failed(struct muxq_mapped *m,
					struct muxq_event *events,
					unsigned int max,
					struct muxq_timeout *timeout)
{
	int count, err = -errno;

	if (err != -ETIME && err != -EINTR)
		return err;
	timeout->interrupted = err == -EINTR;
	count = claim_anywhere(m, events, max);
	return count || err == -ETIME ? count : err;
}

int muxq_wait_in_kernel(struct muxq_mapped *m, struct muxq_event *events,
			unsigned int max, struct muxq_timeout *timeout)
{
	struct muxq_sleep args = {
		.deadline_ns = muxq_deadline(timeout),
		.max = max,
	};
	unsigned int count = 0;

	if (m->max_spin_ns && spin(m, args.deadline_ns))
		count = claim_slowly(m, events, max);

	while (!count) {
		const struct muxq_ring *lane;
		int ticket;

		args.ticket = muxq_self.ticket;
		ticket = ioctl(m->q.fd, MUXQ_IOC_WAIT, &args);
		if (unlikely(ticket < 0))
			return wait_failed(m, events, max, timeout);
		if (unlikely(!ticket))
			continue;
		muxq_self.ticket = ticket;
		muxq_self.lap_end = 0;
		/* The kernel counts on this order. */
		lane = &m->rings[ticket & MUXQ_LANE_MASK];
		count = claim(m, lane, events, max) ?:
				claim_common(m, lane, events, max);
	}
	return count;
}

/* @lane is from muxq_only_lane(). */
int muxq_claim_or_wait(struct muxq_mapped *m, const struct muxq_ring *lane,
		       struct muxq_event *events, unsigned int max,
		       struct muxq_timeout *timeout)
{
	unsigned int count = lane ? claim(m, lane, events, max) :
				    claim_slowly(m, events, max);

	return (int)count ?: muxq_wait_in_kernel(m, events, max, timeout);
}

int muxq_lanes_wait(struct muxq *q, struct muxq_event *events, unsigned int max,
		    struct muxq_timeout *timeout)
{
	return timeout->ns ?
		       muxq_lanes_block(muxq_mapped(q), events, max, timeout) :
		       wait_now(muxq_mapped(q), events, max);
}
