// SPDX-License-Identifier: MIT
/* The addresses of sockets. An IPv4 peer is the same on either kind of socket. */
#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "address.h"
#include "args.h"

static struct in6_addr mapped(const void *ipv4)
{
	struct in6_addr host = { .s6_addr = { [10] = 0xff, 0xff } };

	memcpy(&host.s6_addr32[3], ipv4, sizeof(struct in_addr));
	return host;
}

static bool parse_host(const char *text, struct in6_addr *host)
{
	struct in_addr ipv4;

	if (inet_pton(AF_INET, text, &ipv4) != 1)
		return inet_pton(AF_INET6, text, host) == 1;
	*host = mapped(&ipv4);
	return true;
}

/* Cuts @text in two. Returns the port, or NULL if it has none. */
static char *split_port(char *text)
{
	char *colon = strrchr(text, ':');

	if (!colon || (colon != strchr(text, ':') && colon[-1] != ']'))
		return NULL;
	*colon = '\0';
	return colon + 1;
}

struct address_pattern parse_pattern(const char *text)
{
	char *copy = format_text("%s", text), *host = copy;
	const char *port = split_port(copy);
	struct address_pattern pattern = {
		.any_host = port && !*host,
		.any_port = !port,
	};
	uint64_t number = 0;

	if (host[0] == '[' && host[strlen(host) - 1] == ']') {
		host[strlen(host) - 1] = '\0';
		host++;
	}
	if ((port && (!parse_number(port, UINT16_MAX, &number) || !number)) ||
	    (!pattern.any_host && !parse_host(host, &pattern.address.host)))
		usage_error(
			"'%s' is not an address such as 192.0.2.7, 192.0.2.7:5000, :5000 or [2001:db8::7]:5000",
			text);
	pattern.address.port = number;
	free(copy);
	return pattern;
}

bool source_addresses(const struct muxq_source_info *info,
		      struct address *local, struct address *peer)
{
	if (info->family == AF_INET) {
		local->host = mapped(info->local);
		peer->host = mapped(info->peer);
	} else if (info->family == AF_INET6) {
		memcpy(&local->host, info->local, sizeof(local->host));
		memcpy(&peer->host, info->peer, sizeof(peer->host));
	} else {
		return false;
	}
	local->port = info->local_port;
	peer->port = info->peer_port;
	return true;
}

bool address_matches(const struct address *address,
		     const struct address_pattern *pattern)
{
	if (!address->port)
		return false;
	return (pattern->any_port || address->port == pattern->address.port) &&
	       (pattern->any_host ||
		IN6_ARE_ADDR_EQUAL(&address->host, &pattern->address.host));
}

char *address_text(const struct address *address)
{
	char host[INET6_ADDRSTRLEN];

	if (!address->port)
		return NULL;
	if (IN6_IS_ADDR_V4MAPPED(&address->host)) {
		inet_ntop(AF_INET, &address->host.s6_addr32[3], host,
			  sizeof(host));
		return format_text("%s:%u", host, address->port);
	}
	inet_ntop(AF_INET6, &address->host, host, sizeof(host));
	return format_text("[%s]:%u", host, address->port);
}
