muxq(7)

# NAME

muxq - one queue of ready work that any thread may take from

# SYNOPSIS

```
#include <muxq.h>

cc server.c $(pkg-config --cflags --libs muxq)
```

# DESCRIPTION

Timers, RDMA completions and any file descriptors that epoll takes are the
_sources_ of a queue. Any thread, called a _worker_, claims a ready source, serves
it and releases it. With the kernel module, neither step needs a system call.
Without it, the same calls run on *epoll*(7).

Failures are negative errno values, and *errno* means nothing. Every call but
a close is thread-safe, and none is a cancellation point.

Options structs begin with _size_, which must be set to their size. 0 in any other
field picks its default. Non-zero bytes that the library does not know give
*-E2BIG*. A flag that is unknown, or belongs to another call, gives *-EINVAL*.

# THE DELIVERY CONTRACT

. A source that has been claimed is not delivered again before its release. Any
  thread may release it.
. A source that is ready at its add is delivered. A wake-up that matches the mask
  appears in a later claim, unless the condition has passed by then.
. Each delivery has a cause: an add, a modify, a wake-up or a requeue.
. Ready sources take turns. An event is offered first to the worker that is
  already running on its lane, of which there is one for each CPU. If that worker
  blocks, another is woken at once. If it only stays busy, another is woken within
  the queue's patience.
. A timeout of 0 finds everything that was ready before the call, and no wait
  times out early.
. Exactly one thread frees a source's token: see *muxq_remove*(3).
. Closing a socket closes it, even while it is a source. A file of another kind
  may stay open until it is removed. Closing does not remove.
. A queue serves one process. A forked child gets *-EPERM* from every call but
  a close.
. A process that overwrites the queue's memory harms only itself.

# ENVIRONMENT

These give defaults to *muxq_open*(3). Set-user-ID programs ignore them.

*MUXQ_BACKEND*
	*kernel* or *epoll*. The open fails if that backend is not there.

*MUXQ_POLICY*
	*auto* or *always*.

*MUXQ_GROUP*, *MUXQ_GANG*
	The name of a group or a gang to join.

*MUXQ_COSCHED*
	*1* turns coscheduling on.

# FILES

_/dev/muxq_, _/dev/muxq_rdma_
	The devices, which members of the group *muxq* may open.

_/sys/kernel/muxq/_
	Counters, groups and gangs, one value a file.

_/sys/module/muxq/parameters/_
	The limits for each user.

# SEE ALSO

Queues: *muxq_open*(3), *muxq_add*(3), *muxq_wait*(3), *muxq_finish*(3),
*muxq_post*(3), *muxq_timer_add*(3), *muxq_run*(3), *muxq_version*(3)

The engine: *muxq_engine_start*(3), *muxq_attach*(3), *muxq_send*(3),
*muxq_reframe*(3), *muxq_drain*(3), *muxq_openssl*(3), *muxq_register*(3),
*muxq_offload*(3)

RDMA: *muxq_rdma_listen*(3), *muxq_rdma_grant*(3), *muxq_cq_add*(3)

Administration: *muxqctl*(1), *muxq.conf*(5)

Examples: *muxq-echo*(1), *muxq-http*(1), *muxq-kv*(1)
