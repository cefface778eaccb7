/* SPDX-License-Identifier: MIT */
#ifndef MUXQCTL_ADDRESS_H
#define MUXQCTL_ADDRESS_H

#include <muxq_abi.h>
#include <netinet/in.h>

#include "errors.h"

/* IPv4 addresses are mapped into IPv6. */
struct address {
	struct in6_addr host;
	uint16_t port;
};

struct address_pattern {
	struct address address;
	bool any_host, any_port;
};

struct address_pattern parse_pattern(const char *text);
/* Returns false if the source has no addresses. */
bool source_addresses(const struct muxq_source_info *info,
		      struct address *local, struct address *peer);
bool address_matches(const struct address *address,
		     const struct address_pattern *pattern);
/* Allocated, or NULL for an end that is not bound or connected. */
char *address_text(const struct address *address);

#endif
