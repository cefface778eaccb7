muxq_timer_add(3)

# NAME

muxq_timer_add, muxq_timer_set - timers as sources

# SYNOPSIS

```
#include <muxq.h>

int muxq_timer_add(struct muxq *q, int64_t after_ns,
                   int64_t interval_ns, uint64_t token,
                   muxq_source *source);
int muxq_timer_set(struct muxq *q, muxq_source source,
                   int64_t after_ns, int64_t interval_ns);
```

# DESCRIPTION

*muxq_timer_add*() adds a timer as a source. The timer expires after _after_ns_, and then every
_interval_ns_ unless that is 0. A negative _after_ns_ leaves it disarmed. The clock is
*CLOCK_MONOTONIC*.

A timer's events have *POLLIN*, and the number of expirations in _value_. Finish its events and
remove it as for any other source. *MUXQ_AGAIN* has no effect on a timer. All the timers of a queue
share one file descriptor, but each counts towards _max_sources_.

*muxq_timer_set*() gives a timer new times, and drops any expirations that have not been claimed.

# RETURN VALUE

0 or a negative errno.

# ERRORS

*-EINVAL*
	_interval_ns_ is negative, or _source_ is not a timer.

*-ENOENT*
	_source_ has been removed.

*muxq_timer_add*() can also fail with the errors of *muxq_add*(3) and, for a queue's first timer,
those of *timerfd_create*(2).

# SEE ALSO

*muxq_wait*(3), *muxq*(7)
