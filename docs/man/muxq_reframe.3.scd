muxq_reframe(3)

# NAME

muxq_reframe - take a body as it comes, or change a stream's framing

# SYNOPSIS

```
#include <muxq_engine.h>

int muxq_reframe(struct muxq *q, muxq_source source, uint64_t body,
                 const struct muxq_attach_opts *opts,
                 unsigned int flags);
```

# DESCRIPTION

*muxq_reframe*() tells the engine what comes next in a stream. The next _body_ bytes of _source_ are
delivered in *MUXQ_BODY* events as they arrive. The bytes after them are cut into messages by the
framing in _opts_, or by the current framing if _opts_ is NULL.

Call it before finishing the message that holds the header. It also applies to bytes that the engine
has already read, and it replaces whatever is left of an earlier body.

A body may have any length, and needs no registered memory. Each piece is at most 64 KiB, or one
buffer if that is larger. A piece's _value_ is the number of bytes still to come. Only _framing_,
the fields of that framing, _length_ and *MUXQ_LITTLE_ENDIAN* are read from _opts_: see
*muxq_attach*(3).

_flags_ is any combination of these:

*MUXQ_MORE*
	Do not make a system call now: see *muxq_flush*(3).

*MUXQ_PARTIAL*
	What follows belongs to the same request, as in a chunked body, until the next call without
	this flag. Until then *muxq_drain*(3) waits, _message_timeout_ns_ runs, and the end of the
	stream is reported as *-ENODATA*.

# RETURN VALUE

0 or a negative errno.

# ERRORS

*-EOPNOTSUPP*
	The source is a datagram socket, or its window is larger than 1, so that other workers may
	already have the next bytes. A larger window is allowed if the source has been paused ever
	since it was attached, or its *MUXQ_CONNECTED* is unfinished.

*-EINVAL*, *-EMSGSIZE*, *-EPROTOTYPE*
	*muxq_attach*(3) would refuse this framing. *-EINVAL* is also returned for unknown flags,
	and for a source that is not an attached connection.

*-ENOENT*, *-ENOTCONN*
	The source has closed, or is still in its TLS handshake.

# EXAMPLES

```
#include <muxq_engine.h>

/* Each message after this one starts with a 2-byte length. */
int upgrade(struct muxq *q, const struct muxq_event *ev)
{
        struct muxq_attach_opts opts = {};
        int err;

        opts.size = sizeof(opts);
        opts.framing = MUXQ_FRAMING_PREFIX;
        opts.prefix_width = 2;
        err = muxq_reframe(q, ev->source, 0, &opts, MUXQ_MORE);
        muxq_finish(q, ev, 0);
        return err;
}
```

# SEE ALSO

*muxq_attach*(3), *muxq_finish*(3), *muxq_receive*(3), *muxq*(7)
