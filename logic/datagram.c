// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "datagram.h"

/**
 * muxq_datagram_receive() - muxq_socket_receive_from(), and who sent it where
 * @conn: the conn
 * @buffer: for the datagram
 * @sender: gets its addresses, if there is one
 * @lost_files: set to whether files came with it
 *
 * Return: as muxq_socket_receive_from().
 */
int muxq_datagram_receive(struct muxq_conn *conn, struct kvec *buffer,
			  struct muxq_sender *sender, bool *lost_files)
{
	struct muxq_envelope envelope = {};
	int ret = muxq_socket_receive_from(conn, buffer, &envelope);
	struct msghdr msg = { .msg_control = envelope.control };
	struct cmsghdr *cmsg;

	*sender = (struct muxq_sender){ .source = conn->handle };
	*lost_files = envelope.lost_files;
	if (ret < 0)
		return ret;
	sender->length =
		min_t(u32, envelope.name_length, sizeof(sender->address));
	memcpy(sender->address, &envelope.name, sender->length);

	msg.msg_controllen = envelope.control_length;
	for (cmsg = CMSG_FIRSTHDR(&msg); cmsg; cmsg = CMSG_NXTHDR(&msg, cmsg)) {
		const struct in6_pktinfo *info6 = (void *)CMSG_DATA(cmsg);
		const struct in_pktinfo *info = (void *)CMSG_DATA(cmsg);

		if (cmsg->cmsg_level == SOL_IP &&
		    cmsg->cmsg_type == IP_PKTINFO &&
		    cmsg->cmsg_len == CMSG_LEN(sizeof(*info))) {
			/* The first suits a broadcast too, but is 0 if that preceded the option. */
			memcpy(sender->local,
			       info->ipi_spec_dst.s_addr ? &info->ipi_spec_dst :
							   &info->ipi_addr,
			       sizeof(info->ipi_addr));
			sender->local_family = AF_INET;
		} else if (cmsg->cmsg_level == SOL_IPV6 &&
			   cmsg->cmsg_type == IPV6_PKTINFO &&
			   cmsg->cmsg_len == CMSG_LEN(sizeof(*info6))) {
			const u8 *address = info6->ipi6_addr.s6_addr;

			/* For IPv4 the other is better, and no reply comes from a multicast. */
			if (sender->local_family || address[0] == 0xff)
				continue;
			memcpy(sender->local, address, sizeof(sender->local));
			if (address[0] == 0xfe && (address[1] & 0xc0) == 0x80)
				sender->interface = info6->ipi6_ifindex;
			sender->local_family = AF_INET6;
		}
	}
	return ret;
}

/**
 * muxq_datagram_send() - send a datagram to an address
 * @conn: the conn
 * @parts: what to send
 * @nr_parts: how many there are
 * @length: of all of them
 * @address: a struct muxq_sender that the process may be changing
 *
 * Return: a count or a negative errno.
 */
int muxq_datagram_send(struct muxq_conn *conn, struct kvec *parts, u32 nr_parts,
		       u32 length, const struct kvec *address)
{
	struct muxq_envelope envelope = {};
	struct cmsghdr *cmsg = (void *)envelope.control;
	struct in6_pktinfo *info6 = (void *)CMSG_DATA(cmsg);
	struct in_pktinfo *info = (void *)CMSG_DATA(cmsg);
	struct muxq_sender sender;
	int ret;

	memcpy(&sender, address->iov_base, sizeof(sender));
	/* Or the compiler may go back to the shared memory. */
	barrier();
	if (!sender.length || sender.length > sizeof(sender.address))
		return -EINVAL;
	memcpy(&envelope.name, sender.address, sizeof(sender.address));
	envelope.name_length = sender.length;
	if (sender.source == conn->handle && sender.local_family == AF_INET) {
		cmsg->cmsg_level = SOL_IP;
		cmsg->cmsg_type = IP_PKTINFO;
		cmsg->cmsg_len = CMSG_LEN(sizeof(*info));
		memcpy(&info->ipi_spec_dst, sender.local,
		       sizeof(info->ipi_spec_dst));
	} else if (sender.source == conn->handle &&
		   sender.local_family == AF_INET6) {
		cmsg->cmsg_level = SOL_IPV6;
		cmsg->cmsg_type = IPV6_PKTINFO;
		cmsg->cmsg_len = CMSG_LEN(sizeof(*info6));
		memcpy(&info6->ipi6_addr, sender.local,
		       sizeof(info6->ipi6_addr));
		info6->ipi6_ifindex = sender.interface;
	}
	envelope.control_length = CMSG_ALIGN(cmsg->cmsg_len);

	ret = muxq_socket_send_to(conn, parts, nr_parts, length, &envelope);
	/* It was a broadcast address, or is no longer ours. */
	if (envelope.control_length &&
	    (ret == -EINVAL || ret == -ENETUNREACH)) {
		envelope.control_length = 0;
		ret = muxq_socket_send_to(conn, parts, nr_parts, length,
					  &envelope);
	}
	return ret;
}
