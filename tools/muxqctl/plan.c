// SPDX-License-Identifier: MIT
/*
 * The steps from one configuration to another. After each of them the groups
 * must fit the managed CPUs, so cores are given up before the CPUs change, and
 * taken afterwards. The same holds for the steps undone in reverse.
 */
#include <stdlib.h>
#include <string.h>

#include "config.h"
#include "plan.h"

struct planner {
	const struct config *wanted, *current;
	struct plan plan;
};

static bool is_same(const struct setting *a, const struct setting *b)
{
	return a->absent == b->absent && a->count == b->count &&
	       a->us == b->us && a->owner == b->owner &&
	       !strcmp(a->cgroup, b->cgroup) &&
	       !memcmp(&a->cpus, &b->cpus, sizeof(a->cpus));
}

static void add_step(struct planner *planner, const struct setting *from,
		     const struct setting *to, bool silent)
{
	struct plan *plan = &planner->plan;

	if (is_same(from, to))
		return;
	plan->steps = make_room(plan->steps, plan->count, sizeof(*plan->steps));
	plan->steps[plan->count++] = (struct step){ *from, *to, silent };
}

static struct setting absence_of(const struct setting *setting)
{
	struct setting absence = *setting;

	absence.absent = true;
	return absence;
}

static bool is_unwanted(const struct planner *planner,
			const struct setting *old)
{
	return !old->transient &&
	       !config_find(planner->wanted, old->kind, old->name);
}

static bool shrinks(const struct setting *old, const struct setting *setting)
{
	return old && old->kind == GROUP && setting->cores < old->cores;
}

/* Of one kind: the groups that give up cores, or all else. */
static void plan_changes(struct planner *planner, enum kind kind,
			 bool shrinking)
{
	const struct setting *setting;

	for_each_setting(setting, planner->wanted) {
		const struct setting *old = config_find(
			planner->current, setting->kind, setting->name);
		struct setting absence = absence_of(setting);

		if (setting->kind == kind && shrinks(old, setting) == shrinking)
			add_step(planner, old ?: &absence, setting, false);
	}
}

static struct setting emptied(const struct setting *old)
{
	struct setting empty = *old;

	if (old->kind == GROUP)
		empty.cores = 0;
	return empty;
}

static void plan_emptying(struct planner *planner)
{
	const struct setting *old;

	for_each_setting(old, planner->current) {
		struct setting empty = emptied(old);

		if (is_unwanted(planner, old))
			add_step(planner, old, &empty, true);
	}
}

static void plan_removals(struct planner *planner)
{
	const struct setting *old;

	for_each_setting(old, planner->current) {
		struct setting empty = emptied(old),
			       absence = absence_of(&empty);

		if (is_unwanted(planner, old))
			add_step(planner, &empty, &absence, false);
	}
}

/* Whether the new groups and gangs only fit once the unwanted ones have gone. */
static bool is_crowded(const struct planner *planner)
{
	size_t count[NR_KINDS] = {};
	const struct setting *setting;

	for_each_setting(setting, planner->current)
		count[setting->kind]++;
	for_each_setting(setting, planner->wanted)
		count[setting->kind] += !config_find(
			planner->current, setting->kind, setting->name);
	return count[GROUP] > MUXQ_GROUPS_MAX || count[GANG] > MUXQ_GANGS_MAX;
}

static void check_programs(const struct planner *planner)
{
	size_t gangs = config_count(planner->wanted, GANG);
	const struct setting *old;
	bool refused = false;

	for_each_setting(old, planner->current) {
		const struct setting *setting =
			config_find(planner->wanted, old->kind, old->name);

		blame(planner->wanted, setting ? setting->line : 0);
		/* No ioctl could make it transient again. */
		if (setting && old->transient)
			say("gang '%s' was made for a job that still runs",
			    old->name);
		else if (old->transient && gangs++ == MUXQ_GANGS_MAX)
			say("with those of running jobs, there would be more than %d gangs",
			    MUXQ_GANGS_MAX);
		else if (old->users && is_unwanted(planner, old))
			say("%s '%s' is not in the file, but is in use: add it, or end its programs first",
			    kind_names[old->kind], old->name);
		else
			continue;
		refused = true;
	}
	if (refused)
		exit(failure_status);
	error_place = NULL;
}

struct plan make_plan(const struct config *wanted, const struct config *current)
{
	struct planner planner = { .wanted = wanted, .current = current };
	bool crowded = is_crowded(&planner);

	check_programs(&planner);
	plan_emptying(&planner);
	if (crowded)
		plan_removals(&planner);
	plan_changes(&planner, GROUP, true);
	for (enum kind kind = 0; kind < NR_KINDS; kind++)
		plan_changes(&planner, kind, false);
	/* Last if they can be, because undoing one does not bring its bill back. */
	if (!crowded)
		plan_removals(&planner);
	return planner.plan;
}
