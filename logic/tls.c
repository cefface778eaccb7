// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/tls.h>

#include "tls.h"

/* From RFC 8446. */
#define MUXQ_TLS_ALERT 21
#define MUXQ_TLS_HANDSHAKE 22
#define MUXQ_TLS_WARNING 1
#define MUXQ_TLS_CLOSE_NOTIFY 0
#define MUXQ_TLS_USER_CANCELED 90
#define MUXQ_TLS_TICKET 4
/* A header, the explicit nonce of TLS 1.2, and a tag. */
#define MUXQ_TLS_MAX_OVERHEAD (5 + 8 + 16)

/* Reads from one record. Returns a count or a negative errno. */
static int muxq_tls_read(struct muxq_conn *conn, u32 length, int flags,
			 u8 *type)
{
	struct kvec buffer = { conn->engine->discarded, length };
	struct muxq_envelope envelope = { .flags = flags };
	struct cmsghdr *cmsg = (void *)envelope.control;
	int ret = muxq_socket_receive_from(conn, &buffer, &envelope);

	*type = envelope.control_length && cmsg->cmsg_level == SOL_TLS ?
			*(u8 *)CMSG_DATA(cmsg) :
			0;
	return ret;
}

/**
 * muxq_tls_control() - deal with a record that is not data
 * @conn: a conn whose read has given -EIO
 *
 * Session tickets are dropped. So is everything else, once the input has ended.
 *
 * Return: 1 to read on, 0 at the end, -EIO if the record is left in the socket for
 * the process, or another negative errno.
 */
int muxq_tls_control(struct muxq_conn *conn)
{
	const u32 room = sizeof(conn->engine->discarded);
	const u8 *head = conn->engine->discarded;
	struct muxq_tls *tls = &conn->tls;
	u8 type;
	int ret;

	if (!(tls->flags & MUXQ_ATTACH_TLS_RX))
		return -EIO;
	ret = muxq_tls_read(conn, 4, MSG_PEEK, &type);
	if (ret < 0)
		return ret;

	if (type == MUXQ_TLS_ALERT && ret >= 2) {
		muxq_tls_read(conn, 2, 0, &type);
		if (head[1] == MUXQ_TLS_USER_CANCELED)
			return 1;
		return head[1] == MUXQ_TLS_CLOSE_NOTIFY ? 0 : -EPROTO;
	}
	if (type == MUXQ_TLS_HANDSHAKE && !tls->ticket && ret == 4 &&
	    head[0] == MUXQ_TLS_TICKET)
		tls->ticket = 4 + (head[1] << 16 | head[2] << 8 | head[3]);
	if (!conn->input.ended && (type != MUXQ_TLS_HANDSHAKE || !tls->ticket))
		return -EIO;

	ret = muxq_tls_read(conn, min(tls->ticket ?: room, room), 0, &type);
	if (ret <= 0)
		return ret ?: -EPROTO;
	tls->ticket -= min_t(u32, tls->ticket, ret);
	return 1;
}

/**
 * muxq_tls_close() - tell the peer that the stream was not cut short
 * @conn: any conn, which has sent all that it has
 *
 * Return: 0 or a negative errno.
 */
int muxq_tls_close(struct muxq_conn *conn)
{
	u8 alert[] = { MUXQ_TLS_WARNING, MUXQ_TLS_CLOSE_NOTIFY };
	struct muxq_envelope envelope = { .control_length = CMSG_SPACE(1) };
	struct cmsghdr *cmsg = (void *)envelope.control;
	struct kvec part = { alert, sizeof(alert) };
	int ret;

	if (!(conn->tls.flags & MUXQ_ATTACH_TLS_TX) || conn->tls.closed)
		return 0;
	cmsg->cmsg_level = SOL_TLS;
	cmsg->cmsg_type = TLS_SET_RECORD_TYPE;
	cmsg->cmsg_len = CMSG_LEN(1);
	*(u8 *)CMSG_DATA(cmsg) = MUXQ_TLS_ALERT;
	ret = muxq_socket_send_to(conn, &part, 1, sizeof(alert), &envelope);
	conn->tls.closed = ret != -EAGAIN;
	if (ret > 0)
		conn->tls.alert_size = MUXQ_TLS_MAX_OVERHEAD + sizeof(alert);
	return min(ret, 0);
}
