muxq_wait(3)

# NAME

muxq_wait, muxq_release, muxq_stop, muxq_fd, muxq_leave - claim and release events

# SYNOPSIS

```
#include <muxq.h>

int muxq_wait(struct muxq *q, struct muxq_event *events,
              unsigned int max, int64_t timeout_ns);
int muxq_release(struct muxq *q, muxq_source source,
                 unsigned int flags);
int muxq_stop(struct muxq *q);
int muxq_fd(struct muxq *q);
void muxq_leave(void);
```

# DESCRIPTION

*muxq_wait*() claims up to _max_ events and stores them in _events_. A negative _timeout_ns_ waits
without limit. If a worker takes several events, the later ones wait while it handles the first, so
take one at a time unless all requests are short. An event has these fields:

_token_
	The value that was given when the source was added or the event was posted.

_source_
	The handle of the source, which the caller now owns. It is 0 for a posted event.

_events_
	Poll bits such as *POLLIN*, or *MUXQ_POSTED*, or one of the engine's events in
	*muxq_finish*(3). Poll bits were true when the event was published, so expect an occasional
	*EAGAIN*.

_value_
	The value of a posted event, or the number of times that a timer has expired.

_error_, _data_, _length_
	Set only by the engine.

*muxq_release*() ends the current claim on a source, and may be called from any thread. It needs
only the handle, so a repeated call could end another worker's claim. *muxq_finish*(3) is safe
against that, and is needed for a source that is attached to the engine.

With *MUXQ_AGAIN* in _flags_, the source is delivered again after the other ready sources, whether
or not it is ready. The new event includes the bits of this one. Use the flag if you did not read
until *EAGAIN*, or have buffered input yourself. To get the source again only while it is ready, add
it with *MUXQ_LEVEL* instead.

*muxq_stop*() makes every current and future wait return *-ESHUTDOWN*. Sources can still be released
and removed. It is safe to call from a signal handler.

*muxq_fd*() returns a descriptor for an existing event loop to poll. It is readable when there may
be events, regardless of the _concurrency_ limit, and when the queue is stopped. When it is
readable, call *muxq_wait*() with a timeout of 0 until that returns 0. While the descriptor is being
polled, each event also costs an interrupt. Do not close it.

*muxq_leave*() is for workers of a queue that is in a group or a gang, or is coscheduled. It
restores the calling thread's own CPU affinity, scheduling policy and priority until its next wait.
Call it before starting a thread or a program by any means other than *fork*(2). Otherwise the new
task may inherit an affinity of one CPU.

# RETURN VALUE

*muxq_wait*() returns the number of events, or 0 on a timeout. *muxq_release*() returns 0, or
*MUXQ_GONE* if the source has been removed and the caller must free its token. *muxq_stop*() returns
0, and *muxq_fd*() returns a file descriptor. Failures are negative errno values.

# ERRORS

*-EINTR*
	A signal handler ran while the wait slept, even one with *SA_RESTART*. Stopping and
	continuing the process does not end a wait.

*-ESHUTDOWN*
	The queue has been stopped.

*-EINVAL*
	A wait was given no room for an event, or a release was given unknown flags or a source that
	is not claimed.

*-ENOENT*
	_source_ no longer exists.

# EXAMPLES

```
#include <muxq.h>

int serve(void *conn);    /* returns 1 if it read until EAGAIN */
void close_and_free(void *conn);

void work(struct muxq *q)
{
        struct muxq_event ev;

        while (muxq_wait(q, &ev, 1, -1) == 1) {
                void *conn = (void *)(uintptr_t)ev.token;
                unsigned int flags = serve(conn) ? 0 : MUXQ_AGAIN;

                if (muxq_finish(q, &ev, flags) == MUXQ_GONE)
                        close_and_free(conn);
        }
}
```

# SEE ALSO

*muxq_add*(3), *muxq_run*(3), *muxq*(7)
