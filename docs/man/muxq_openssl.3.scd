muxq_openssl(3)

# NAME

muxq_openssl, muxq_openssl_server, muxq_openssl_client - TLS for the engine

# SYNOPSIS

```
#include <muxq_openssl.h>
```

Link with *-lmuxq -lssl -lcrypto*. It needs OpenSSL 3.

# DESCRIPTION

To use TLS on a stream socket, or on all the connections of a listener, set _tls_ and _tls_arg_ in
the options of *muxq_attach*(3). Messages are then delivered decrypted, and sends are encrypted.
_tls_ is one of these:

*&muxq_openssl_server*
	_tls_arg_ is an *SSL_CTX*. For a listener, it must stay valid until the listener's
	*MUXQ_CLOSED*.

*&muxq_openssl_client*
	_tls_arg_ is an *SSL*. The source takes its own reference to it.

The protocol versions, the ciphers and whether the peer is verified are whatever you set in OpenSSL.
muxq turns renegotiation off. All the code that calls OpenSSL is in the header, so libmuxq itself
needs only libc. To use another TLS library, point _tls_ at your own *struct muxq_tls_ops*, which
_muxq_engine.h_ describes.

Workers run the handshake from inside their waits, so OpenSSL's callbacks run there too. The whole
handshake must complete within _message_timeout_ns_. Then *MUXQ_CONNECTED* is delivered, with the
*SSL* in _data_. Read the peer's certificate or the ALPN result then, and do not use the *SSL* after
finishing that event. During the handshake, sending, pausing, reframing and detaching fail with
*-ENOTCONN*. Shutting down, draining or removing the source cancels the handshake.

The peer's close_notify is reported as *MUXQ_END* with no error. If the stream ends without
close_notify, the error is *-ENODATA*, and you can still send. *muxq_shutdown*(3) and *MUXQ_LAST*
send close_notify.

For STARTTLS, call *muxq_detach*(3) and send the reply. When *MUXQ_CLOSED* arrives, attach the
socket again with _tls_. Discard any *MUXQ_BODY* events in between: they hold unencrypted bytes that
anyone on the network path could have inserted.

## Where encryption runs

After the handshake, a TLS 1.2 connection moves to kernel TLS if OpenSSL and the kernel's *tls*
module support its cipher in both directions. An info callback on the *SSL* itself prevents this,
but one on its context does not. All other connections stay in the library. That includes all of TLS
1.3, because its peer may change keys at any time, which Linux before 6.14 cannot handle.

In the kernel, each send is encrypted as it is made. *MUXQ_SENT* means that the socket has the
bytes, and *muxq_detach*(3) leaves a socket that still has kernel TLS.

In the library, workers encrypt from inside their waits, even if there are engine threads.
*MUXQ_SENT* means only that the library has the bytes, and the source cannot be detached. Besides
its socket's memory, the connection holds its session and about 80 KiB in each direction, none of
which counts towards _max_waiting_.

During the handshake, and for as long as it stays in the library, a connection uses two extra file
descriptors and two extra sources out of _max_sources_.

## Sockets that already have kernel TLS

If you do the handshake and set *TLS_RX* and *TLS_TX* yourself, attach the socket without _tls_. A
socket that has only *TLS_TX* is refused with *-ENOPROTOOPT*, because its messages would be
ciphertext. If the socket has *TLS_TX*, *muxq_shutdown*(3) sends close_notify.

The engine drops session tickets and the user_canceled alert. close_notify, or a FIN without it,
ends the input with no error. Any other alert ends it with *-EPROTO*. A key update, or any other
record that is not data, ends the input with *-EIO* and stays in the socket. *muxq_detach*(3) then
gives back the bytes that came before that record, and you can read the record yourself.

# ERRORS

If the handshake of an accepted connection fails, the library closes the connection and delivers no
event. A connection that the program attached itself gets only *MUXQ_CLOSED*, with an error of the
socket or one of these:

*-EKEYREJECTED*
	The peer's certificate failed verification.

*-EPROTO*
	TLS failed for another reason.

*-ENODATA*
	The peer closed the connection.

*-ETIMEDOUT*, *-ECANCELED*
	The handshake took too long, or the program ended the source.

After the handshake, a record that cannot be decrypted causes *MUXQ_END*. The error is *-EBADMSG*
with kernel TLS, and *-EPROTO* in the library.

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
