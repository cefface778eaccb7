muxq_openssl(3)

# NAME

muxq_openssl, muxq_openssl_server, muxq_openssl_client - TLS for the engine

# SYNOPSIS

```
#include <muxq_openssl.h>
```

Link with *-lmuxq -lssl -lcrypto*. It needs OpenSSL 3.

# DESCRIPTION

Set _tls_ and _tls_arg_ in the options of *muxq_attach*(3), for a stream socket or its
listener. Messages are then plain text, and sends are encrypted.

*&muxq_openssl_server*
	_tls_arg_ is an *SSL_CTX*. A listener's must last until its *MUXQ_CLOSED*.

*&muxq_openssl_client*
	_tls_arg_ is an *SSL*, to which the source takes a reference of its own.

Versions, ciphers and whether the peer is verified are as set in OpenSSL.
Renegotiation is turned off. For another TLS library, _tls_ may point to a
*struct muxq_tls_ops*, which _muxq_engine.h_ describes.

Workers run the handshake within their waits, and all of it must fit in
_message_timeout_ns_. Then *MUXQ_CONNECTED* comes, with the *SSL* in _data_. Do not use
that after the finish. Before that event, sends give *-ENOTCONN*, and a shutdown, a
drain or a remove cancels the handshake.

The peer's close_notify is *MUXQ_END* with no error. An end without it has *-ENODATA*.
*muxq_shutdown*(3) and *MUXQ_LAST* send close_notify.

For STARTTLS, call *muxq_detach*(3), reply, drop any *MUXQ_BODY*, and attach again at
*MUXQ_CLOSED*.

## Where it runs

TLS 1.2 goes to the kernel after the handshake, if OpenSSL and the kernel can take
both directions with that cipher, and the *SSL* has no info callback of its own.
Everything else, and all of TLS 1.3, stays in the library. There workers encrypt
within their waits, and the source cannot be detached.

During the handshake, and for as long as it is in the library, a connection takes two
more file descriptors and two more of _max_sources_. In the library it may also hold
about 80 KiB each way outside _max_waiting_.

## Sockets that already have kernel TLS

Attach one with no _tls_. If it has only *TLS_TX*, it is refused with *-ENOPROTOOPT*.
Session tickets are dropped. close_notify, or a FIN without it, is a clean end, and a
fatal alert is *-EPROTO*. A key update ends the input with *-EIO* and stays in the
socket. *muxq_detach*(3) then gives back the bytes that came before it.

# ERRORS

If the handshake of an accepted connection fails, the library closes it, and there is
no event. A connection that the program attached gets only *MUXQ_CLOSED*, with an
error of the socket or one of these:

*-EKEYREJECTED*
	The peer's certificate did not verify.

*-EPROTO*
	TLS failed in another way.

*-ENODATA*
	The peer closed.

*-ETIMEDOUT*, *-ECANCELED*
	The handshake took too long, or the program ended the source.

Later, a record that does not decrypt gives *MUXQ_END* with *-EBADMSG* in the kernel, and
*-EPROTO* in the library.

# EXAMPLES

```
#include <muxq_openssl.h>

int serve_tls(struct muxq *q, int listener, SSL_CTX *context)
{
        struct muxq_attach_opts opts = {};

        opts.size = sizeof(opts);
        opts.tls = &muxq_openssl_server;
        opts.tls_arg = context;
        return muxq_attach(q, listener, &opts, listener, NULL);
}
```

# SEE ALSO

*muxq_attach*(3), *muxq_finish*(3), *muxq-http*(1), *muxq*(7)
