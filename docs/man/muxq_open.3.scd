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

*muxq_open*() creates a queue and stores it in \*_q_. Pass NULL as _opts_ for the defaults.
Otherwise set its _size_ and any of the following fields. The environment variables in *muxq*(7)
change the defaults of _backend_, _policy_, _flags_, _group_ and _gang_.

_backend_
	*MUXQ_BACKEND_KERNEL* or *MUXQ_BACKEND_EPOLL*. By default the library uses the module, and
	falls back to epoll if _/dev/muxq_ is missing, is not accessible to the user, or has another
	ABI version. The epoll backend ignores _policy_, _ring_entries_, _spin_ns_, _patience_ns_
	and the scheduling options.

_policy_
	Which threads publish events. With *MUXQ_POLICY_AUTO*, the default, it is whichever thread
	can do so most cheaply. With *MUXQ_POLICY_ALWAYS*, it is the module's muxer threads. A
	process under the cpu or cpuset cgroup controller always gets the default.

_max_sources_
	The most sources that the queue may have: up to 16,777,216, and by default 1,048,576. This
	only reserves address space. Memory is allocated as sources are added.

_max_posts_
	The most posted events that may be unclaimed: up to 16,777,216, and by default 65,536.

_ring_entries_
	The size of the shared ring: a power of two from 2 to 65,536, and by default 1,024. Twice
	this number is divided among the lanes, but each lane gets from 64 to _ring_entries_.

_concurrency_
	The most sources that may be claimed at once: up to 16,777,216, and by default unlimited. If
	each worker takes one event at a time, this is the number of busy workers. Posted events do
	not count, but they too are held back while the limit is reached. A release makes a system
	call if the limit is keeping a worker waiting.

_spin_ns_
	The longest that a wait spins before it sleeps: up to 1,000,000, or *MUXQ_NO_SPIN*, and by
	default 20,000. The time is halved after each spin that finds no event, and restored after a
	spin that finds one. Once it is below 1 microsecond, only one wait in 128 spins. Only a
	lane's runner spins, and never on a machine with one CPU.

_flags_
	*MUXQ_COSCHED* gives the workers a short time slice, so that they run soon after their work
	arrives. It does not increase their share of the CPU.

_group_, _gang_
	The name of the group on whose cores the workers run, or of the gang in whose slots they
	run. Only one of the two may be given. An empty string means none.

_patience_ns_
	How long an event may wait for a busy worker before a sleeping worker is woken: from 100,000
	to 1,000,000,000, and by default 1,000,000. If the busy worker is itself waiting for a CPU,
	and no CPU is idle, it is given eight times as long.

*muxq_backend*() tells which backend a queue uses.

*muxq_close*() frees a queue. No other thread may still be using it. The sources' file descriptors
and tokens are left for the caller to close and free. The queue stops counting towards the module's
per-user limits at once, even if a forked child is still alive.

*muxq_close_with*() does the same, and also calls _gone_ once with the token of each remaining
source, so that the program needs no list of its own. That includes timers, listeners, and removed
sources that have not yet reported *MUXQ_GONE* or *MUXQ_CLOSED*. It does not include posted events.
_gone_ must not use the queue, and is never called in a forked child.

# RETURN VALUE

*muxq_open*() returns 0 or a negative errno. *muxq_backend*() returns *MUXQ_BACKEND_KERNEL* or
*MUXQ_BACKEND_EPOLL*.

# ERRORS

*-EINVAL*
	A field or an environment variable is out of range.

*-E2BIG*
	_opts_ has non-zero bytes in fields that the library does not know.

*-EMFILE*, *-ENOMEM*
	A resource limit was reached. The library does not fall back to epoll after these errors.

If the kernel backend was requested, any error from opening _/dev/muxq_ is returned as well.

# SEE ALSO

*muxq_add*(3), *muxq_wait*(3), *muxq*(7)
