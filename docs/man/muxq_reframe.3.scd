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

The next _body_ bytes of _source_ come as *MUXQ_BODY* events, as they arrive. Those
after them are cut by the framing of _opts_, or as before if that is NULL. Call it
before finishing the header's message. It also applies to what the engine has
already read, and replaces what is left of an earlier body.

A body may have any length, and needs no registered memory. A piece is at most
64 KiB, or one buffer if that is more. Its _value_ says how many bytes are still to
come. Of _opts_, only the framing, its fields, _length_ and *MUXQ_LITTLE_ENDIAN*
count: see *muxq_attach*(3).

_flags_ is any of:

*MUXQ_MORE*
	Make no system call now: see *muxq_flush*(3).

*MUXQ_PARTIAL*
	What follows is more of the same request, as in a chunked body, until a
	reframe without this flag. Meanwhile *muxq_drain*(3) waits,
	_message_timeout_ns_ runs, and an end of the stream is *-ENODATA*.

# RETURN VALUE

0 or a negative errno.

# ERRORS

*-EOPNOTSUPP*
	The source has datagrams. Or its window is more than 1, and it has neither
	been paused since its attach nor has an unfinished *MUXQ_CONNECTED*.

*-EINVAL*, *-EMSGSIZE*, *-EPROTOTYPE*
	The framing is one that *muxq_attach*(3) refuses. *-EINVAL* also means unknown
	flags, or a source that is no attached connection.

*-ENOENT*, *-ENOTCONN*
	The source has closed, or is still in its TLS handshake.

# EXAMPLES

```
#include <muxq_engine.h>

/* After this message, each is a 2-byte length and so many bytes. */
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
