muxq(7)

# NAME

muxq - one queue of ready work that any thread may take from

# SYNOPSIS

```
#include <muxq.h>

cc server.c $(pkg-config --cflags --libs muxq)
```

# DESCRIPTION

A muxq _queue_ is like an *epoll*(7) instance that all the threads of a process share. It watches
_sources_, which are file descriptors, timers or RDMA completion queues. Any thread, called a
_worker_, can _claim_ a ready source by calling *muxq_wait*(3). No other worker gets that source
until it is released with *muxq_finish*(3). With the kernel module, neither step needs a system
call. Without the module, the same calls run on epoll.

Each CPU has a ring of events, called a _lane_, and one running worker, called the lane's _runner_.
If a runner blocks, a sleeping worker is woken at once. If it stays busy, a sleeping worker is woken
within a time limit, called the queue's _patience_.

The full delivery contract is in _api.md_, and all the terms are defined in _glossary.md_. Both are
in _/usr/share/doc/muxq-tools_, and in the _docs_ directory of the source.

# CONVENTIONS

Calls return a negative errno value on failure, and the value of *errno* is meaningless. Every call
is thread-safe except closing a queue, and no call is a cancellation point. A queue belongs to the
process that opened it: in a forked child, every call except closing the queue returns *-EPERM*.

Each options struct begins with _size_, which you must set to the size of the struct. A field that
is 0, or that an older program's struct lacks, takes its default. Non-zero bytes in fields that the
library does not know cause *-E2BIG*. A flag that is unknown, or that belongs to another call,
causes *-EINVAL*.

The headers, and the examples in the documentation, compile as C (gnu11) and as C++20.

# ENVIRONMENT

These variables set defaults for *muxq_open*(3). Set-user-ID programs ignore them.

*MUXQ_BACKEND*
	*kernel* or *epoll*. Opening a queue fails if that backend is not available.

*MUXQ_POLICY*
	*auto* or *always*.

*MUXQ_GROUP*, *MUXQ_GANG*
	The name of a group or a gang to join.

*MUXQ_COSCHED*
	*1* turns coscheduling on.

# FILES

_/dev/muxq_, _/dev/muxq_rdma_
	The devices, which members of the Unix group *muxq* may open.

_/sys/kernel/muxq/_
	Counters, groups and gangs, with one value in each file.

_/sys/module/muxq/parameters/_
	The per-user limits.

# SEE ALSO

Queues: *muxq_open*(3), *muxq_add*(3), *muxq_wait*(3), *muxq_finish*(3), *muxq_post*(3),
*muxq_timer_add*(3), *muxq_run*(3), *muxq_version*(3)

The engine: *muxq_engine_start*(3), *muxq_attach*(3), *muxq_send*(3), *muxq_reframe*(3),
*muxq_drain*(3), *muxq_openssl*(3), *muxq_register*(3), *muxq_offload*(3)

RDMA: *muxq_rdma_listen*(3), *muxq_rdma_grant*(3), *muxq_cq_add*(3)

Administration: *muxqctl*(1), *muxq.conf*(5)

Examples: *muxq-echo*(1), *muxq-http*(1), *muxq-kv*(1), *muxq-tsp*(1)
