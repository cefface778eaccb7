muxq_finish(3)

# NAME

muxq_finish, muxq_sender - end an event, and handle those of the engine

# SYNOPSIS

```
#include <muxq_engine.h>

int muxq_finish(struct muxq *q, const struct muxq_event *event,
                unsigned int flags);
const struct sockaddr *muxq_sender(struct muxq *q,
                const struct muxq_event *event, socklen_t *length);
```

# DESCRIPTION

*muxq_finish*() ends any event, from any thread. For an ordinary source that is its
release, and _flags_ may have *MUXQ_AGAIN*: see *muxq_wait*(3). The event says which
claim it is, so copy it whole. If a thread ends with an event unfinished, the library
says so on standard error.

An event of the engine has one of these in _events_, and 0 or a negative errno in
_error_.

*MUXQ_CONNECTED*
	The first event of a source that was accepted or has TLS. Its file descriptor
	is in _value_, and its TLS session, if any, in _data_.

*MUXQ_MESSAGE*
	A message of _length_ bytes is at _data_. Its number is in _value_.

*MUXQ_BODY*
	_length_ bytes of a body are at _data_, and _value_ more are to come. See
	*muxq_reframe*(3) and *muxq_detach*(3).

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

All but the last two must be finished, with *muxq_finish*() or *muxq_reply*(3). Until
then, the data is the worker's to read and write. _flags_ is 0 or *MUXQ_MORE*.

*muxq_sender*() says who sent a datagram that is not yet finished, and stores the
size of the address in \*_length_.

# RETURN VALUE

*muxq_finish*() returns 0, a negative errno, or *MUXQ_GONE* as *muxq_release*(3) does.
A repeat changes nothing, and gives *-EALREADY*. *muxq_sender*() returns an address,
or NULL.

# ERRORS

Besides those of the socket, *MUXQ_END* can carry:

*-ENODATA*
	The stream ended inside a message or a body, or TLS ended with no close_notify.

*-EMSGSIZE*, *-EBADMSG*
	A frame is longer than allowed, or shorter than its own header.

*-ETIMEDOUT*
	A deadline of *muxq_attach*(3) has passed.

*-ENOBUFS*
	Sends have passed _max_unsent_, or the source was ended to free memory.

*-EPROTO*, *-EIO*
	TLS has failed, or has a record that the engine cannot take: see
	*muxq_openssl*(3).

A message has *-EOPNOTSUPP* if its peer passed files with it, which were closed.

# SEE ALSO

*muxq_attach*(3), *muxq_send*(3), *muxq_wait*(3), *muxq*(7)
