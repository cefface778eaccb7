// SPDX-License-Identifier: MIT
/* A benchmark that runs on two machines, at $GUEST_ADDR and $PEER_ADDR. */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "link.h"

#define PORT 7400

static const char *variable(const char *name)
{
	const char *value = getenv(name);

	if (!value)
		errx(2,
		     "run this on two machines, with $GUEST_ADDR and $PEER_ADDR set");
	return value;
}

bool link_leads(void)
{
	return strcmp(variable("GUEST_ADDR"), variable("PEER_ADDR")) < 0;
}

struct sockaddr_in link_address(int number)
{
	struct sockaddr_in address = {
		.sin_family = AF_INET,
		.sin_port = htons(PORT + number),
	};

	must(inet_aton(variable(link_leads() ? "GUEST_ADDR" : "PEER_ADDR"),
		       &address.sin_addr));
	return address;
}

int link_open(int number)
{
	struct sockaddr_in address = link_address(number);
	int fd = socket(AF_INET, SOCK_STREAM, 0), listener = fd;

	if (link_leads()) {
		set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
		must(!bind(fd, (void *)&address, sizeof(address)));
		must(!listen(fd, 1));
		fd = accept(listener, NULL, NULL);
		close(listener);
	} else {
		while (connect(fd, (void *)&address, sizeof(address))) {
			must(errno == ECONNREFUSED);
			sleep_until(now_ns() + 20 * MS);
		}
	}
	set_option(fd, SOL_TCP, TCP_NODELAY, 1);
	return fd;
}

double link_swap(int fd, double value)
{
	must(send(fd, &value, sizeof(value), 0) == sizeof(value));
	must(recv(fd, &value, sizeof(value), MSG_WAITALL) == sizeof(value));
	return value;
}
