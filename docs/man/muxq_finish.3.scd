muxq_finish(3)

# NAME

muxq_finish, muxq_sender - handle the engine's events

# SYNOPSIS

```
#include <muxq_engine.h>

int muxq_finish(struct muxq *q, const struct muxq_event *event,
                unsigned int flags);
const struct sockaddr *muxq_sender(struct muxq *q,
                const struct muxq_event *event, socklen_t *length);
```

# DESCRIPTION

An event of the engine has one of these in _events_, and 0 or a negative errno in
_error_.

*MUXQ_MESSAGE*
	A message of _length_ bytes is at _data_. Its number is in _value_.

*MUXQ_END*
	The input has ended, and every message before is finished. _length_ counts
	the bytes that made no whole message.

*MUXQ_SENT*, *MUXQ_RECEIVED*
	The operation whose cookie is in _value_ has ended, after _length_ bytes.

*MUXQ_CLOSED*
	The source's last event. Its receiver frees the token and closes the file
	descriptor.

*MUXQ_REFUSED*
	The instruction whose cookie is in _value_ was not run. There is no source.

Finish each of the first four once, from any thread, with *muxq_finish*() or
*muxq_reply*(3). Do not release them. Until then, the data is the worker's to read
and write. _flags_ is 0 or *MUXQ_MORE*.

*muxq_sender*() says who sent a datagram that is not yet finished, and stores the
size of the address in \*_length_.

# RETURN VALUE

*muxq_finish*() returns 0 or a negative errno. Finishing twice comes back as
*MUXQ_REFUSED* with *-EALREADY*. *muxq_sender*() returns an address, or NULL.

# ERRORS

Besides those of the socket, *MUXQ_END* can carry:

*-ENODATA*
	The stream ended inside a message.

*-EMSGSIZE*, *-EBADMSG*
	A frame is longer than allowed, or shorter than its own header.

*-ENOBUFS*
	Sends have passed _max_unsent_, or the user's memory limit.

# SEE ALSO

*muxq_attach*(3), *muxq_send*(3), *muxq_wait*(3), *muxq*(7)
