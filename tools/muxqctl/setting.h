/* SPDX-License-Identifier: MIT */
/* The settings that a file asks for, and those that the module has. */
#ifndef MUXQCTL_SETTING_H
#define MUXQCTL_SETTING_H

#include "cpus.h"

/* In the order in which they are set. */
enum kind {
	CPUS,
	PERIOD,
	GROUP,
	SLOTS,
	GANG,
	NR_KINDS,
};

/* What one line says, and one ioctl sets. */
struct setting {
	enum kind kind;
	char name[MUXQ_NAME_SIZE]; /* of a group or a gang */
	union {
		uint32_t cores, slot, count;
	};
	uint32_t us;
	uid_t owner;
	struct cpus cpus;
	char cgroup[MUXQ_CGROUP_PATH_SIZE]; /* a group's own, or "" */
	bool absent; /* there is to be no such group or gang */

	unsigned int line; /* in the file, or 0 */
	bool shared; /* in the file: other gangs may have its slot */
	uint64_t users; /* in the module: its workers or members */
	bool transient;
};

struct config {
	const char *path; /* NULL for the module's */
	struct setting *settings;
	size_t count;
	unsigned int lines[NR_KINDS]; /* in the file, right or wrong */
	bool empty; /* the file has no setting */
};

#define for_each_setting(setting, config)    \
	for ((setting) = (config)->settings; \
	     (setting) < (config)->settings + (config)->count; (setting)++)

extern const char *const kind_names[NR_KINDS];

struct setting default_setting(enum kind kind, const char *name);
void config_add(struct config *config, const struct setting *setting);
/* @name is "" for the kinds that have none. Returns NULL if it is not there. */
const struct setting *config_find(const struct config *config, enum kind kind,
				  const char *name);
size_t config_count(const struct config *config, enum kind kind);
/* Adds the defaults of those kinds that have no names, unless they are there. */
void config_complete(struct config *config);
/* The line that would ask for it. Allocated. */
char *setting_text(const struct setting *setting);
/* Returns 0 or an errno. */
int setting_send(int device, const struct setting *setting);
/* With no module, the settings that it starts with. */
struct config config_of_module(void);

#endif
