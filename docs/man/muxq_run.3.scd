muxq_run(3)

# NAME

muxq_run - serve a queue with a thread pool

# SYNOPSIS

```
#include <muxq.h>

int muxq_run(struct muxq *q, const struct muxq_run_opts *opts);
```

# DESCRIPTION

*muxq_run*() starts worker threads, makes the calling thread a worker too, and serves the queue
until *muxq_stop*(3) is called. Each worker takes one event at a time. Set the _size_ of _opts_, and
these fields:

_handle_(_q_, _event_, _arg_)
	Called for each event. It returns 0 or *MUXQ_AGAIN*, and *muxq_run*() finishes the event
	with that flag unless the handler has already finished it. The handler must finish the
	engine's events itself. To end a connection, the handler calls *muxq_remove*(3).

_gone_(_token_, _arg_)
	If not NULL, called to free a token after *MUXQ_GONE* or *MUXQ_CLOSED*.

_arg_
	Passed to both functions.

_workers_
	The number of workers: up to 4,096, and by default one for each CPU that the caller may use.
	If handlers block, ask for as many as may ever block at once. About one worker for each CPU
	runs, and the others sleep.

# RETURN VALUE

0 after *muxq_stop*(3). If a thread cannot be started, or finishing an event fails, *muxq_run*()
stops the queue and returns that negative errno.

# ERRORS

*-EINVAL*
	_handle_ is NULL, _workers_ is too large, or _reserved_ is not 0.

*-EOWNERDEAD*
	A handler ended its own thread. When that happens, *muxq_run*() removes the event's source,
	reports it on standard error, starts another worker and goes on serving. The error is
	returned once the queue is stopped. If the thread was the one that called *muxq_run*(), it
	exits at that point instead, and the call never returns.

# SEE ALSO

*muxq_wait*(3), *muxq*(7)
