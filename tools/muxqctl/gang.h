/* SPDX-License-Identifier: MIT */
#ifndef MUXQCTL_GANG_H
#define MUXQCTL_GANG_H

#include "cpus.h"
#include "module.h"

#define GANG_FILE SYSFS "/gangs/%s/%s"

/* Each is NULL unless it was given. */
struct gang_options {
	const char *name, *slot, *slots, *cpus, *owner;
};

struct gang {
	struct muxq_gang_config config;
	struct cpus cpus;
};

/* The options, and for the rest what the gang has now or the defaults. */
void gang_describe(const struct gang_options *options, struct gang *gang);
void gang_set(const struct gang *gang);

#endif
