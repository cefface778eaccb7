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

With the engine, a worker takes a whole message from the queue, and answers it by
writing an instruction to shared memory.

*muxq_engine_start*() gives a queue its engine and its pool of receive buffers.
_opts_ may be NULL. Otherwise set its _size_, and any of these:

_threads_
	Engine threads, up to 64. By default there is none, and workers do the
	engine's work when they enter the kernel to wait.

_buffers_
	From 2 to 65,536; by default 1,024. The pool may take up to 1 GiB.

_buffer_size_
	A power of two from 256 to 1 MiB; by default 4,096.

_spin_ns_
	How long an engine thread polls before it sleeps: up to 1,000,000, or
	*MUXQ_NO_SPIN*; by default 50,000.

_max_waiting_
	How much memory may wait on peers, in half-received messages and unsent
	replies: by default a sixteenth of RAM, or a quarter of the cgroup's limit if
	that is less. Beyond it, the sources that have held the most for longest end
	with *-ENOBUFS*.

A call that writes an instruction makes one system call, unless an engine thread
is polling or its _flags_ have *MUXQ_MORE*. That flag promises that the caller will
soon wait or call *muxq_flush*(), which sees to it that the instructions are run.

# RETURN VALUE

0 or a negative errno.

# ERRORS

*-EBUSY*
	The engine has been started before.

*-EINVAL*
	A field is out of range.

*-EDQUOT*
	The user's engines would pass the module's _max_user_memory_.

*-ENXIO*
	From *muxq_flush*() and the engine's other calls: it has not been started.

# SEE ALSO

*muxq_attach*(3), *muxq_finish*(3), *muxq_send*(3), *muxq*(7)
