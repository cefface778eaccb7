muxq_engine_start(3)

# NAME

muxq_engine_start, muxq_flush - have a queue receive and send

# SYNOPSIS

```
#include <muxq_engine.h>

int muxq_engine_start(struct muxq *q,
                      const struct muxq_engine_opts *opts);
int muxq_flush(struct muxq *q);
```

# DESCRIPTION

The engine receives and sends on behalf of a queue's workers. A worker takes a whole message from
the queue, and answers it by writing an instruction to shared memory.

*muxq_engine_start*() gives a queue its engine and its pool of receive buffers. Pass NULL as _opts_
for the defaults. Otherwise set its _size_ and any of these fields:

_threads_
	The number of engine threads: up to 64, and by default none. The sources are divided among
	them. An engine thread belongs to the process and stays inside one system call, so it has
	the process's credentials, cgroup and cpuset. It starts with the caller's CPU affinity.

_buffers_
	The number of buffers in the pool: from 2 to 65,536, and by default 1,024. The whole pool
	may be up to 1 GiB.

_buffer_size_
	A power of two from 256 to 1 MiB, and by default 4,096. One read takes at most this much,
	unless a message is longer.

_spin_ns_
	How long an engine thread polls before it sleeps: up to 1,000,000, or *MUXQ_NO_SPIN*, and by
	default 50,000.

_max_waiting_
	The limit on data that waits for peers, in bytes. The default is a sixteenth of RAM, or a
	quarter of the cgroup's _memory.max_ if that is less.

If there are no engine threads, or one cannot be created, workers do that work when they enter the
kernel to wait. One worker does it at a time. Long sends and deadlines then make progress between
handlers, but not during them.

## Saving system calls

A call that writes an instruction makes one system call, unless the engine thread is polling or the
call's _flags_ include *MUXQ_MORE*. With that flag, the caller promises to wait again soon, or to
call *muxq_flush*(), which has all pending instructions run.

A deferred instruction runs when a worker next finds the queue empty, or after at most 256 of the
caller's waits. It also runs when the caller's wait finds the queue stopped or at its _concurrency_
limit, when the caller waits on another queue, and when the calling thread exits. If the caller's
next handler blocks or outlasts the queue's patience, a sleeping worker runs the instruction. Omit
the flag if that could happen while no other worker is asleep.

## Memory

The pool is charged to the process's cgroup and to the module's _max_user_memory_ limit, but not to
*RLIMIT_MEMLOCK*. When workers hold all its buffers, sources wait in line for one. A waiting source
still notices if its peer closes or resets the connection.

Half-received messages, and data that a socket has not yet accepted, are stored outside the pool.
Their total is limited by _max_waiting_, which is divided equally among the engine threads. With the
module, this data may also take no more of _max_user_memory_ than it leaves free.

When either limit is exceeded, the engine ends sources with *-ENOBUFS* until an eighth of the limit
is free. It picks the sources that have held the most for the longest. The time is that of a
source's oldest byte, so a transfer that keeps moving is not penalised for its duration.

# RETURN VALUE

0 or a negative errno.

# ERRORS

*-EBUSY*
	The queue's engine has already been started.

*-EINVAL*
	A field is out of range.

*-EDQUOT*
	The user's engines would exceed the module's _max_user_memory_.

*-ENXIO*
	Returned by *muxq_flush*() and the engine's other calls if the engine has not been started.

# SEE ALSO

*muxq_attach*(3), *muxq_finish*(3), *muxq_send*(3), *muxq*(7)
