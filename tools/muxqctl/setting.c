// SPDX-License-Identifier: MIT
/* Settings: their defaults, their text, and their way to and from the module. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "args.h"
#include "module.h"
#include "setting.h"

const char *const kind_names[NR_KINDS] = {
	[CPUS] = "cpus",   [PERIOD] = "period", [GROUP] = "group",
	[SLOTS] = "slots", [GANG] = "gang",
};

static bool read_cpus(const char *path, struct cpus *cpus)
{
	char *list = read_line("%s", path);
	bool valid = list && cpus_parse(list, cpus);

	free(list);
	return valid;
}

struct setting default_setting(enum kind kind, const char *name)
{
	struct setting setting = { .kind = kind };

	snprintf(setting.name, sizeof(setting.name), "%s", name);
	if (kind == PERIOD) {
		setting.us = MUXQ_PERIOD_DEFAULT_US;
	} else if (kind == SLOTS) {
		setting.count = MUXQ_SLOTS_DEFAULT;
		setting.us = MUXQ_SLOT_DEFAULT_US;
	} else if (kind == GANG) {
		setting.slot = MUXQ_SLOT_BY_NAME;
		if (!read_cpus(PRESENT_CPUS, &setting.cpus))
			die("cannot read " PRESENT_CPUS);
	}
	return setting;
}

void config_add(struct config *config, const struct setting *setting)
{
	config->settings =
		make_room(config->settings, config->count, sizeof(*setting));
	config->settings[config->count++] = *setting;
}

const struct setting *config_find(const struct config *config, enum kind kind,
				  const char *name)
{
	const struct setting *setting;

	for_each_setting(setting, config)
		if (setting->kind == kind && !strcmp(setting->name, name))
			return setting;
	return NULL;
}

size_t config_count(const struct config *config, enum kind kind)
{
	const struct setting *setting;
	size_t count = 0;

	for_each_setting(setting, config)
		count += setting->kind == kind;
	return count;
}

void config_complete(struct config *config)
{
	static const enum kind kinds[] = { CPUS, PERIOD, SLOTS };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		struct setting setting = default_setting(kinds[i], "");

		if (!config_find(config, kinds[i], ""))
			config_add(config, &setting);
	}
}

char *setting_text(const struct setting *setting)
{
	char *cpus = cpus_text(&setting->cpus),
	     *owner = user_name(setting->owner);
	char slot[sizeof(" slot=4294967295")] = "", *text;

	if (setting->slot != MUXQ_SLOT_BY_NAME)
		snprintf(slot, sizeof(slot), " slot=%u", setting->slot);

	if (setting->absent)
		text = format_text("remove %s %s", kind_names[setting->kind],
				   setting->name);
	else if (setting->kind == CPUS)
		text = format_text("cpus %s", *cpus ? cpus : "none");
	else if (setting->kind == PERIOD)
		text = format_text("period %.8g", setting->us / 1e3);
	else if (setting->kind == GROUP)
		text = format_text("group %s cores=%u owner=%s%s%s",
				   setting->name, setting->cores, owner,
				   *setting->cgroup ? " cgroup=" : "",
				   setting->cgroup);
	else if (setting->kind == SLOTS)
		text = format_text("slots %u %.8g", setting->count,
				   setting->us / 1e3);
	else
		text = format_text("gang %s%s cpus=%s owner=%s", setting->name,
				   slot, cpus, owner);
	free(owner);
	free(cpus);
	return text;
}

int setting_send(int device, const struct setting *setting)
{
	uintptr_t cpus = (uintptr_t)setting->cpus.set;
	int ret;

	if (setting->kind == GROUP) {
		struct muxq_group_config group = {
			.entitlement = setting->cores,
			.owner = setting->owner,
			.flags = setting->absent ? MUXQ_GROUP_REMOVE : 0,
			.cgroup = (uintptr_t)setting->cgroup,
		};

		memcpy(group.name, setting->name, sizeof(group.name));
		ret = ioctl(device, MUXQ_IOC_SET_GROUP, &group);
	} else if (setting->kind == GANG) {
		struct muxq_gang_config gang = {
			.slot = setting->slot,
			.owner = setting->owner,
			.flags = setting->absent ? MUXQ_GANG_REMOVE : 0,
			.cpus = setting->absent ? 0 : cpus,
			.cpus_size =
				setting->absent ? 0 : sizeof(setting->cpus.set),
		};

		memcpy(gang.name, setting->name, sizeof(gang.name));
		ret = ioctl(device, MUXQ_IOC_SET_GANG, &gang);
	} else if (setting->kind == SLOTS) {
		struct muxq_slots_config slots = { .count = setting->count,
						   .length_us = setting->us };

		ret = ioctl(device, MUXQ_IOC_SET_SLOTS, &slots);
	} else {
		struct muxq_cores_config cores = { .period_us = setting->us };

		if (setting->kind == CPUS) {
			cores.cpus = cpus;
			cores.cpus_size = sizeof(setting->cpus.set);
		}
		ret = ioctl(device, MUXQ_IOC_SET_CORES, &cores);
	}
	/* Somebody else may have removed it meanwhile. */
	return !ret || (setting->absent && errno == ENOENT) ? 0 : errno;
}

static bool read_u32(uint32_t *value, const char *dir, const char *file)
{
	uint64_t wide;

	if (!read_number(&wide, "%s/%s", dir, file))
		return false;
	*value = wide;
	return true;
}

/* These two return false if it has gone meanwhile. */
static bool read_group(const char *dir, struct setting *group)
{
	char *cgroup = read_line("%s/cgroup", dir);

	snprintf(group->cgroup, sizeof(group->cgroup), "%s", cgroup ?: "");
	free(cgroup);
	/* The threads of its own cgroup do not keep it. */
	return read_u32(&group->cores, dir, "entitlement") &&
	       read_u32(&group->owner, dir, "owner") &&
	       (*group->cgroup ||
		read_number(&group->users, "%s/workers", dir));
}

static bool read_gang(const char *dir, struct setting *gang)
{
	char *cpus = format_text("%s/cpus", dir);
	uint32_t transient = 0;
	bool there = read_u32(&gang->slot, dir, "given_slot") &&
		     read_u32(&gang->owner, dir, "owner") &&
		     read_u32(&transient, dir, "transient") &&
		     read_number(&gang->users, "%s/members", dir) &&
		     read_cpus(cpus, &gang->cpus);

	gang->transient = transient;
	free(cpus);
	return there;
}

static void add_named(struct config *config, enum kind kind, const char *list,
		      bool (*read_one)(const char *dir,
				       struct setting *setting))
{
	char **names = names_in(list);

	for (char **name = names; *name; name++) {
		struct setting setting = default_setting(kind, *name);
		char *dir = format_text(SYSFS "/%s/%s", list, *name);

		if (read_one(dir, &setting))
			config_add(config, &setting);
		free(dir);
	}
	free_names(names);
}

struct config config_of_module(void)
{
	struct setting cpus = { .kind = CPUS }, period = { .kind = PERIOD },
		       slots = { .kind = SLOTS };
	struct config config = {};

	if (read_cpus(SYSFS "/cores/cpus", &cpus.cpus) &&
	    read_u32(&period.us, SYSFS "/cores", "period_us") &&
	    read_u32(&slots.count, SYSFS "/slots", "count") &&
	    read_u32(&slots.us, SYSFS "/slots", "length_us")) {
		config_add(&config, &cpus);
		config_add(&config, &period);
		config_add(&config, &slots);
		add_named(&config, GROUP, "groups", read_group);
		add_named(&config, GANG, "gangs", read_gang);
	}
	config_complete(&config);
	return config;
}
