/* SPDX-License-Identifier: MIT */
/*
 * TLS for the engine, with OpenSSL 3. Link with -lssl -lcrypto.
 *
 *	opts.tls = &muxq_openssl_server;	opts.tls_arg = an SSL_CTX *
 *	opts.tls = &muxq_openssl_client;	opts.tls_arg = an SSL *
 *
 * A listener's context must last until its MUXQ_CLOSED. A client's source takes a
 * reference of its own to the SSL. The data of MUXQ_CONNECTED is the SSL.
 */
#ifndef MUXQ_OPENSSL_H
#define MUXQ_OPENSSL_H

#include <errno.h>
#include <muxq_engine.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

/*
 * The kernel gets TLS 1.2 only. In 1.3 the peer may change keys at any time, and before
 * Linux 6.14 the kernel can neither follow that nor give the connection back.
 */
static inline void muxq_openssl_inform(const SSL *ssl, int where, int ret)
{
	void (*own)(const SSL *ssl, int where, int ret) =
		SSL_CTX_get_info_callback(SSL_get_SSL_CTX(ssl));

	if (SSL_version(ssl) == TLS1_2_VERSION)
		SSL_set_options((SSL *)ssl, SSL_OP_ENABLE_KTLS);
	else
		SSL_clear_options((SSL *)ssl, SSL_OP_ENABLE_KTLS);
	if (own)
		own(ssl, where, ret);
}

static inline void *muxq_openssl_prepare(SSL *ssl, int fd)
{
	if (!SSL_set_fd(ssl, fd)) {
		SSL_free(ssl);
		return NULL;
	}
	SSL_set_mode(ssl, SSL_MODE_ENABLE_PARTIAL_WRITE |
				  SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
				  SSL_MODE_RELEASE_BUFFERS);
	SSL_set_options(ssl, SSL_OP_NO_RENEGOTIATION);
	SSL_clear_options(ssl, SSL_OP_ENABLE_KTLS);
	/* The kernel would miss what the handshake had read beyond its end. */
	SSL_set_read_ahead(ssl, 0);
	if (!SSL_get_info_callback(ssl))
		SSL_set_info_callback(ssl, muxq_openssl_inform);
	return ssl;
}

static inline void *muxq_openssl_accept(void *context, int fd)
{
	SSL *ssl = SSL_new((SSL_CTX *)context);

	if (!ssl)
		return NULL;
	SSL_set_accept_state(ssl);
	return muxq_openssl_prepare(ssl, fd);
}

static inline void *muxq_openssl_connect(void *ssl, int fd)
{
	if (!SSL_up_ref((SSL *)ssl))
		return NULL;
	SSL_set_connect_state((SSL *)ssl);
	return muxq_openssl_prepare((SSL *)ssl, fd);
}

static inline SSL *muxq_openssl_begin(void *ssl)
{
	ERR_clear_error();
	errno = 0;
	return (SSL *)ssl;
}

static inline int muxq_openssl_result(void *ssl, int ret)
{
	int saved = errno, reason = ERR_GET_REASON(ERR_peek_error());
	int error = SSL_get_error((SSL *)ssl, ret);

	ERR_clear_error();
	switch (error) {
	case SSL_ERROR_NONE:
		return ret;
	case SSL_ERROR_ZERO_RETURN:
		return 0;
	case SSL_ERROR_WANT_READ:
	case SSL_ERROR_WANT_WRITE:
		return -EAGAIN;
	case SSL_ERROR_SYSCALL:
		return saved ? -saved : -ENODATA;
	default:
		if (reason == SSL_R_CERTIFICATE_VERIFY_FAILED)
			return -EKEYREJECTED;
		return reason == SSL_R_UNEXPECTED_EOF_WHILE_READING ? -ENODATA :
								      -EPROTO;
	}
}

static inline int muxq_openssl_handshake(void *ssl)
{
	int ret = SSL_do_handshake(muxq_openssl_begin(ssl));

	if (ret > 0)
		return 0;
	ret = muxq_openssl_result(ssl, ret);
	return ret ? ret : -ENODATA;
}

/*
 * OpenSSL takes an end with no close_notify for a fatal error, and would refuse the
 * replies. So it is told to ignore that, and the socket says which it was.
 */
static inline int muxq_openssl_read(void *ssl, void *data, int length)
{
	int ret;

	SSL_set_read_ahead((SSL *)ssl,
			   !BIO_get_ktls_recv(SSL_get_rbio((SSL *)ssl)));
	SSL_set_options((SSL *)ssl, SSL_OP_IGNORE_UNEXPECTED_EOF);
	ret = muxq_openssl_result(ssl, SSL_read(muxq_openssl_begin(ssl), data,
						length));
	return !ret && BIO_eof(SSL_get_rbio((SSL *)ssl)) ? -ENODATA : ret;
}

static inline int muxq_openssl_write(void *ssl, const void *data, int length)
{
	int ret = muxq_openssl_result(ssl, SSL_write(muxq_openssl_begin(ssl),
						     data, length));

	return ret ? ret : -EPIPE;
}

static inline int muxq_openssl_shutdown(void *ssl)
{
	int ret = SSL_shutdown(muxq_openssl_begin(ssl));

	return ret < 0 ? muxq_openssl_result(ssl, ret) : 0;
}

/* Without the flag, OpenSSL would drop the session from its cache. */
static inline void muxq_openssl_close(void *ssl)
{
	SSL_set_shutdown((SSL *)ssl, SSL_SENT_SHUTDOWN);
	SSL_free((SSL *)ssl);
}

static const struct muxq_tls_ops muxq_openssl_server = {
	muxq_openssl_accept, muxq_openssl_handshake, muxq_openssl_read,
	muxq_openssl_write,  muxq_openssl_shutdown,  muxq_openssl_close,
};

static const struct muxq_tls_ops muxq_openssl_client = {
	muxq_openssl_connect, muxq_openssl_handshake, muxq_openssl_read,
	muxq_openssl_write,   muxq_openssl_shutdown,  muxq_openssl_close,
};

#endif /* MUXQ_OPENSSL_H */
