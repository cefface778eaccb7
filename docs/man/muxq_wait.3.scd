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

*muxq_wait*() claims up to _max_ events. A negative _timeout_ns_ waits without
limit. Later events wait for the first, so take one unless all requests are
short. An event has these fields:

_token_
	As given when the source was added or the event posted.

_source_
	The source, which the receiver now owns; 0 for a posted event.

_events_
	*POLLIN* and so on, *MUXQ_POSTED*, or one of those in *muxq_finish*(3). They
	were true when it was published, so expect *EAGAIN* now and then.

_value_
	A posted value, or how often a timer has expired.

_error_, _data_, _length_
	Set only by the engine.

*muxq_release*() ends whatever claim a source has, from any thread. *muxq_finish*(3)
does the same for one event, and so is safe against a repeat. With *MUXQ_AGAIN* in _flags_, the
source is delivered again behind the others, whether or not it is ready. Use that
for a source that was not drained.

*muxq_stop*() ends every wait, now and later. Releases and removes still work. A
signal handler may call it.

*muxq_fd*() is for an existing event loop. Its descriptor is readable when there
are events or the queue is stopped. Then call *muxq_wait*() with a timeout of 0
until it returns 0. Do not close the descriptor.

*muxq_leave*() gives a worker of a scheduled queue its own CPUs, policy and
priority back until its next wait. Call it before starting a thread or a program
other than by *fork*(2), or that inherits one CPU.

# RETURN VALUE

*muxq_wait*() returns the number of events, or 0 on a timeout. *muxq_release*()
returns 0, or *MUXQ_GONE* if the source has been removed and its token is the
caller's to free. *muxq_stop*() returns 0, and *muxq_fd*() a file descriptor.
Failures are negative errno values.

# ERRORS

*-EINTR*
	A signal was handled while the wait slept, even with *SA_RESTART*. A stop and
	a continue do not end a wait.

*-ESHUTDOWN*
	The queue is stopped.

*-EINVAL*
	A wait has no room for an event, or a release has unknown flags or a source
	that is not claimed.

*-ENOENT*
	_source_ is gone.

# EXAMPLES

```
#include <muxq.h>

int serve(void *conn);    /* returns whether it met EAGAIN */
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
