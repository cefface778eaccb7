// SPDX-License-Identifier: MIT
#include <linux/tls.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>

#include "options.h"

/* Newer than some C libraries, or left out of them. */
#ifndef SO_PASSPIDFD
#define SO_PASSPIDFD 76
#endif
#ifndef SO_RCVPRIORITY
#define SO_RCVPRIORITY 82
#endif
#ifndef SO_INQ
#define SO_INQ 84
#endif
#ifndef IPV6_FLOWINFO
#define IPV6_FLOWINFO 11
#endif

enum {
	TCP = 1 << 0,
	UDP = 1 << 1,
	UDP6 = 1 << 2, /* is UDP too, and takes IPv4's options */
	LOCAL = 1 << 3,
	ANY = TCP | UDP | LOCAL,
};

#define OPTION(kinds, level, name)        \
	{                                 \
		kinds, level, name, #name \
	}

static const struct {
	int kinds, level, number;
	const char *name;
} refused[] = {
	{ ANY, SOL_SOCKET, SO_TIMESTAMPNS_OLD, "SO_TIMESTAMPNS" },
	{ ANY, SOL_SOCKET, SO_TIMESTAMPNS_NEW, "SO_TIMESTAMPNS" },
	{ ANY, SOL_SOCKET, SO_TIMESTAMP_OLD, "SO_TIMESTAMP" },
	{ ANY, SOL_SOCKET, SO_TIMESTAMP_NEW, "SO_TIMESTAMP" },
	{ ANY, SOL_SOCKET, SO_TIMESTAMPING_OLD, "SO_TIMESTAMPING" },
	OPTION(TCP | UDP, SOL_SOCKET, SO_WIFI_STATUS),
	OPTION(TCP, SOL_TCP, TCP_INQ),
	OPTION(TCP, SOL_TCP, TCP_REPAIR),
	OPTION(LOCAL, SOL_SOCKET, SO_PASSCRED),
	OPTION(LOCAL, SOL_SOCKET, SO_PASSSEC),
	OPTION(LOCAL, SOL_SOCKET, SO_PASSPIDFD),
	OPTION(LOCAL, SOL_SOCKET, SO_INQ),
	OPTION(UDP, SOL_SOCKET, SO_RXQ_OVFL),
	OPTION(UDP, SOL_SOCKET, SO_RCVMARK),
	OPTION(UDP, SOL_SOCKET, SO_RCVPRIORITY),
	OPTION(UDP, SOL_SOCKET, SO_TXTIME),
	OPTION(UDP, SOL_UDP, UDP_GRO),
	OPTION(UDP, SOL_UDP, UDP_CORK),
	OPTION(UDP, SOL_IP, IP_RECVERR),
	OPTION(UDP, SOL_IP, IP_RECVTTL),
	OPTION(UDP, SOL_IP, IP_RECVTOS),
	OPTION(UDP, SOL_IP, IP_RECVOPTS),
	OPTION(UDP, SOL_IP, IP_RETOPTS),
	OPTION(UDP, SOL_IP, IP_RECVORIGDSTADDR),
	OPTION(UDP, SOL_IP, IP_RECVFRAGSIZE),
	OPTION(UDP, SOL_IP, IP_PASSSEC),
	OPTION(UDP, SOL_IP, IP_CHECKSUM),
	OPTION(UDP6, SOL_IPV6, IPV6_RECVERR),
	OPTION(UDP6, SOL_IPV6, IPV6_RECVHOPLIMIT),
	OPTION(UDP6, SOL_IPV6, IPV6_RECVTCLASS),
	OPTION(UDP6, SOL_IPV6, IPV6_RECVHOPOPTS),
	OPTION(UDP6, SOL_IPV6, IPV6_RECVDSTOPTS),
	OPTION(UDP6, SOL_IPV6, IPV6_RECVRTHDR),
	OPTION(UDP6, SOL_IPV6, IPV6_RECVPATHMTU),
	OPTION(UDP6, SOL_IPV6, IPV6_RECVORIGDSTADDR),
	OPTION(UDP6, SOL_IPV6, IPV6_RECVFRAGSIZE),
	OPTION(UDP6, SOL_IPV6, IPV6_FLOWINFO),
	OPTION(UDP6, SOL_IPV6, IPV6_2292PKTINFO),
	OPTION(UDP6, SOL_IPV6, IPV6_2292HOPLIMIT),
	OPTION(UDP6, SOL_IPV6, IPV6_2292HOPOPTS),
	OPTION(UDP6, SOL_IPV6, IPV6_2292DSTOPTS),
	OPTION(UDP6, SOL_IPV6, IPV6_2292RTHDR),
};

/* An option that the kernel does not know is off. */
static int get(int fd, int level, int number)
{
	socklen_t size = sizeof(int);
	int value = 0;

	getsockopt(fd, level, number, &value, &size);
	return value;
}

static int set(int fd, int level, int number, int value)
{
	return muxq_result(
		setsockopt(fd, level, number, &value, sizeof(value)));
}

/* For an option that every socket has. Returns its value or a negative errno. */
static int identify(int fd, int number)
{
	socklen_t size = sizeof(int);
	int value;

	return getsockopt(fd, SOL_SOCKET, number, &value, &size) ? -errno :
								   value;
}

/* Returns what kinds a socket is of, or a negative errno. */
static int kinds_of(int fd, int type)
{
	int family = identify(fd, SO_DOMAIN),
	    protocol = identify(fd, SO_PROTOCOL);

	if (family < 0 || protocol < 0)
		return family < 0 ? family : protocol;
	if (family == AF_UNIX)
		return LOCAL;
	if (family != AF_INET && family != AF_INET6)
		return -EPERM;
	if (type == SOCK_STREAM && protocol == IPPROTO_TCP)
		return TCP;
	if (type == SOCK_DGRAM && protocol == IPPROTO_UDP)
		return family == AF_INET6 ? UDP | UDP6 : UDP;
	return -EPROTONOSUPPORT;
}

/* Returns which of MUXQ_ATTACH_TLS_RX and _TX the kernel does for a socket. */
uint32_t muxq_kernel_tls(int fd)
{
	struct tls_crypto_info info;
	socklen_t size = sizeof(info);
	uint32_t flags = 0;

	if (!getsockopt(fd, SOL_TLS, TLS_RX, &info, &size))
		flags = MUXQ_ATTACH_TLS_RX;
	else if (errno != EBUSY)
		return 0;
	if (!getsockopt(fd, SOL_TLS, TLS_TX, &info, &size))
		flags |= MUXQ_ATTACH_TLS_TX;
	return flags;
}

static const char *first_refused(int fd, int kinds)
{
	for (size_t i = 0; i < sizeof(refused) / sizeof(*refused); i++)
		if (refused[i].kinds & kinds &&
		    get(fd, refused[i].level, refused[i].number))
			return refused[i].name;
	return NULL;
}

const char *muxq_refused_option(int fd)
{
	int kinds = kinds_of(fd, identify(fd, SO_TYPE));

	if (kinds == TCP && muxq_kernel_tls(fd) == MUXQ_ATTACH_TLS_TX)
		return "TLS_TX without TLS_RX";
	return kinds < 0 ? NULL : first_refused(fd, kinds);
}

/* Checks a socket, sets the options that belong to whoever receives, and adds to @flags. */
int muxq_socket_prepare(int fd, int type, uint32_t *flags)
{
	int kinds = kinds_of(fd, type);
	uint32_t tls;

	if (kinds < 0)
		return kinds;
	tls = kinds & TCP ? muxq_kernel_tls(fd) : 0;
	*flags |= tls;
	/* With that alone, the messages would be ciphertext. */
	if (first_refused(fd, kinds) || tls == MUXQ_ATTACH_TLS_TX)
		return -ENOPROTOOPT;
	/* The last bytes of a message might never wake the engine. */
	if (kinds & TCP)
		return set(fd, SOL_SOCKET, SO_RCVLOWAT, 1);
	/* The epoll backend peeks for the end. */
	if (type == SOCK_SEQPACKET)
		return set(fd, SOL_SOCKET, SO_PEEK_OFF, -1);
	if (!(kinds & UDP))
		return 0;
	/* A reply has to come from the address that was asked. */
	return set(fd, SOL_IP, IP_PKTINFO, 1) ?:
		       kinds & UDP6 ? set(fd, SOL_IPV6, IPV6_RECVPKTINFO, 1) :
				      0;
}
