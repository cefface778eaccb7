muxq_offload(3)

# NAME

muxq_offload - have the engine relay or reduce messages

# SYNOPSIS

```
#include <muxq_engine.h>

int muxq_offload(struct muxq *q, muxq_source source,
                 const struct muxq_offload_opts *opts);
```

# DESCRIPTION

*muxq_offload*() makes the engine handle the messages of _source_ itself, instead of delivering them
to workers. Each call replaces the source's previous offload, and an _opts_ of NULL turns it off. If
the offload must apply from the first message, attach the source with *MUXQ_PAUSED*. If there is no
engine thread, a worker still has to wake up inside its wait to do the work.

Set the _size_ of _opts_, and set _op_ to one of these:

*MUXQ_OFFLOAD_RELAY*
	Send each message to the _nr_targets_ sources in the array _targets_, up to 256.

*MUXQ_OFFLOAD_MIN*, *MUXQ_OFFLOAD_MAX*, *MUXQ_OFFLOAD_SUM*
	Read a signed number of _value_width_ bytes at _value_offset_ in each message, and combine
	it atomically with \*_word_, which must be in registered memory. If that changes the word,
	relay the message to the targets.

The number is big-endian unless _flags_ includes *MUXQ_LITTLE_ENDIAN*. With *MUXQ_DELIVER*, each
relayed message is also delivered to a worker. A message that the offload cannot handle goes to a
worker with an _error_, such as *-EBADMSG* if it is too short. *MUXQ_END* is delivered once all
messages have been relayed.

## Slow targets

With one target, the source is read at that target's pace. With several, each target may fall behind
by its _max_unsent_, as long as less than half of _max_waiting_ is in use. Beyond that, the source
is slowed to the slow target's pace, so that no message is lost. If that target then makes no
progress for a second, it is ended with *-ETIMEDOUT*, unless its _send_timeout_ns_ is
*MUXQ_NO_TIMEOUT*. A target that has closed is skipped.

# RETURN VALUE

0 or a negative errno.

# SEE ALSO

*muxq_attach*(3), *muxq_register*(3), *muxq*(7)
