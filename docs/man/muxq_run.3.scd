muxq_run(3)

# NAME

muxq_run - serve a queue with a pool of workers

# SYNOPSIS

```
#include <muxq.h>

int muxq_run(struct muxq *q, const struct muxq_run_opts *opts);
```

# DESCRIPTION

Runs workers, the caller among them, until *muxq_stop*(3). Each takes one event
at a time. Set the _size_ of _opts_, and:

_handle_(_q_, _event_, _arg_)
	Handles an event, and returns 0 or *MUXQ_AGAIN* for the pool to finish it
	with. To end a connection it calls *muxq_remove*(3). It finishes the
	engine's events itself.

_gone_(_token_, _arg_)
	If not NULL, frees the token after *MUXQ_GONE* or *MUXQ_CLOSED*.

_arg_
	Passed to both.

_workers_
	Up to 4,096; by default, as many as the CPUs that the caller may use. If
	handlers block, ask for as many as may ever block at once: about one for each
	CPU runs, and the others sleep.

# RETURN VALUE

0 after *muxq_stop*(3). If a thread cannot be started or a finish fails, the pool
stops the queue and returns that negative errno.

# ERRORS

*-EINVAL*
	_handle_ is NULL, _workers_ is too large, or _reserved_ is not 0.

*-EOWNERDEAD*
	A handler ended its thread. The pool removed that event's source, said so on
	standard error, and went on with another worker until the stop. If that was
	the caller's thread, it ends then and the call does not return.

# SEE ALSO

*muxq_wait*(3), *muxq*(7)
