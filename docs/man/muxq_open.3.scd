muxq_open(3)

# NAME

muxq_open, muxq_close, muxq_close_with, muxq_backend - open and close a queue

# SYNOPSIS

```
#include <muxq.h>

int muxq_open(struct muxq **q, const struct muxq_opts *opts);
void muxq_close(struct muxq *q);
void muxq_close_with(struct muxq *q,
                     void (*gone)(uint64_t token, void *arg),
                     void *arg);
int muxq_backend(const struct muxq *q);
```

# DESCRIPTION

*muxq_open*() makes a queue and stores it in \*_q_. _opts_ may be NULL. Otherwise
set its _size_, and any of these:

_backend_
	*MUXQ_BACKEND_KERNEL* or *MUXQ_BACKEND_EPOLL*. By default the module is
	used, and epoll if _/dev/muxq_ is missing, closed to the user or of another
	ABI version. The epoll backend ignores _policy_, _ring_entries_, _spin_ns_,
	_patience_ns_ and scheduling.

_policy_
	With *MUXQ_POLICY_AUTO*, the default, whichever thread can do so most
	cheaply publishes events. With *MUXQ_POLICY_ALWAYS*, the module's own
	threads do, unless the process is under the cpu or cpuset cgroup controller.

_max_sources_
	Up to 16,777,216; by default 1,048,576. Memory grows only with use.

_max_posts_
	Unclaimed posted events, up to 16,777,216; by default 65,536.

_ring_entries_
	Events in the ring that all workers share, and the most in one CPU's lane: a
	power of two from 2 to 65,536; by default 1,024.

_concurrency_
	How many sources may be claimed at once; by default, all.

_spin_ns_
	The longest that a wait spins before it sleeps: up to 1,000,000, or
	*MUXQ_NO_SPIN*; by default 20,000.

_flags_
	*MUXQ_COSCHED* runs a worker soon after its work arrives, within its
	share of the CPU.

_group_, _gang_
	The name of the group on whose cores the workers run, or of the gang in
	whose slots they do, but not both. "" is none.

_patience_ns_
	How long an event may wait for a busy worker while another sleeps: from
	100,000 to 1,000,000,000; by default 1,000,000.

The variables in *muxq*(7) change the defaults.

*muxq_close*() frees a queue that no other thread uses. It leaves the sources'
file descriptors and tokens to the caller.

*muxq_close_with*() also calls _gone_ once with the token of each source that is
left. That includes timers, listeners, and sources that were removed and have yet
to give *MUXQ_GONE* or *MUXQ_CLOSED*. It leaves out posted events, and calls nothing
in a forked child. _gone_ must not use the queue.

# RETURN VALUE

*muxq_open*() returns 0 or a negative errno. *muxq_backend*() returns
*MUXQ_BACKEND_KERNEL* or *MUXQ_BACKEND_EPOLL*.

# ERRORS

*-EINVAL*
	A field or a variable is out of range.

*-E2BIG*
	_opts_ has non-zero bytes that the library does not know.

*-EMFILE*, *-ENOMEM*
	A limit is reached. The library does not fall back to epoll from these.

If the module is demanded, any error of opening _/dev/muxq_ is returned too.

# SEE ALSO

*muxq_add*(3), *muxq_wait*(3), *muxq*(7)
