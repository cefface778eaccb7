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

*muxq_timer_add*() adds a source that is delivered after _after_ns_, and then every
_interval_ns_ unless that is 0. A negative _after_ns_ leaves it disarmed. The clock
is *CLOCK_MONOTONIC*.

Its events have *POLLIN*, and the number of expirations in _value_. Release and
remove it like any source. *MUXQ_AGAIN* does nothing for it. All the timers of a
queue share one file descriptor, and each counts towards _max_sources_.

*muxq_timer_set*() sets it anew, and drops expirations that have not been claimed.

# RETURN VALUE

0 or a negative errno.

# ERRORS

*-EINVAL*
	_interval_ns_ is negative, or _source_ is not a timer.

*-ENOENT*
	_source_ has been removed.

An add can also fail as *muxq_add*(3) does, and a queue's first as
*timerfd_create*(2) does.

# SEE ALSO

*muxq_wait*(3), *muxq*(7)
