// SPDX-License-Identifier: MIT
/* Reading muxq.conf, with every check that needs no module. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "args.h"
#include "cgroup.h"
#include "config.h"

#define MAX_FILE_SIZE (4 << 20)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLANKS " \t\f\v"

static const char *const forms[NR_KINDS] = {
	[CPUS] = "cpus LIST",
	[PERIOD] = "period MS",
	[GROUP] = "group NAME [cores=N] [owner=USER] [cgroup=PATH]",
	[SLOTS] = "slots COUNT MS",
	[GANG] = "gang NAME [slot=N] [cpus=LIST] [owner=USER] [shared]",
};

void blame(const struct config *config, unsigned int line)
{
	static char *place;

	free(place);
	place = format_text(line ? "%s:%u" : "%s", config->path, line);
	error_place = place;
}

static char *next_word(char **rest)
{
	char *word;

	do
		word = strsep(rest, BLANKS);
	while (word && !*word);
	return word;
}

static char *operand(char **rest, enum kind kind)
{
	char *word = next_word(rest);

	if (!word)
		die("too few words for '%s'", forms[kind]);
	return word;
}

static uint32_t parse_count(const char *what, const char *text, uint32_t min,
			    uint32_t max)
{
	uint64_t value;

	if (!parse_number(text, max, &value) || value < min)
		die("%s is a whole number from %u to %u, not '%s'", what, min,
		    max, text);
	return value;
}

static void parse_list(const char *list, struct cpus *cpus)
{
	cpus_parse_given(list, cpus);
	cpus_check_present(cpus);
}

/* Takes the path as the file system has it, or as /proc/PID/cgroup and systemd do. */
static void parse_cgroup(const char *text, char *path)
{
	char *parts = allocated(strdup(text)), *rest = parts, *part;
	size_t length = sprintf(path, CGROUPS);

	if (!strncmp(rest, CGROUPS, length) && strchr("/", rest[length]))
		rest += length;
	while ((part = strsep(&rest, "/"))) {
		if (!strcmp(part, ".") || !strcmp(part, "..") ||
		    strpbrk(part, "\"'"))
			die("write the cgroup '%s' with no quotes, '.' or '..'",
			    text);
		if (length + 1 + strlen(part) >= MUXQ_CGROUP_PATH_SIZE)
			die("a cgroup's path has at most %d characters",
			    MUXQ_CGROUP_PATH_SIZE - 1);
		if (*part)
			length += sprintf(path + length, "/%s", part);
	}
	free(parts);
	if (!strcmp(path, CGROUPS))
		die("'%s' is the whole machine: name a cgroup below it", text);
}

static bool is_within(const char *inner, const char *outer)
{
	size_t length = strlen(outer);

	return length && !strncmp(inner, outer, length) &&
	       strchr("/", inner[length]);
}

/* Returns a bit that stands for the key. */
static unsigned int parse_option(struct setting *setting, const char *key,
				 const char *value)
{
	if (value && !strcmp(key, "owner")) {
		setting->owner = parse_user(value);
		return 1 << 0;
	}
	if (value && setting->kind == GROUP && !strcmp(key, "cores")) {
		setting->cores = parse_count("cores", value, 0, MUXQ_MAX_CPUS);
		return 1 << 1;
	}
	if (value && setting->kind == GANG && !strcmp(key, "slot")) {
		setting->slot =
			parse_count("slot", value, 0, MUXQ_SLOT_BY_NAME - 1);
		return 1 << 2;
	}
	if (value && setting->kind == GANG && !strcmp(key, "cpus")) {
		parse_list(value, &setting->cpus);
		return 1 << 3;
	}
	if (value && setting->kind == GROUP && !strcmp(key, "cgroup")) {
		parse_cgroup(value, setting->cgroup);
		return 1 << 5;
	}
	if (!value && setting->kind == GANG && !strcmp(key, "shared")) {
		setting->shared = true;
		return 1 << 4;
	}
	die("'%s%s' has no place in '%s'", key, value ? "=" : "",
	    forms[setting->kind]);
}

static struct setting parse_named(enum kind kind, char **rest)
{
	char *word = operand(rest, kind);
	struct setting setting;
	unsigned int given = 0;

	check_name(kind_names[kind], word);
	setting = default_setting(kind, word);
	while ((word = next_word(rest))) {
		const char *key = strsep(&word, "=");
		unsigned int bit = parse_option(&setting, key, word);

		if (given & bit)
			die("'%s%s' is given twice", key, word ? "=" : "");
		given |= bit;
	}
	return setting;
}

static struct setting parse_unnamed(enum kind kind, char **rest)
{
	struct setting setting = default_setting(kind, "");
	const char *word = operand(rest, kind);

	if (kind == PERIOD) {
		setting.us = parse_ms("the period", word, MUXQ_PERIOD_MIN_US,
				      MUXQ_PERIOD_MAX_US);
	} else if (kind == SLOTS) {
		setting.count = parse_count("the count of slots", word, 1,
					    MUXQ_SLOTS_MAX);
		setting.us = parse_ms("a slot", operand(rest, kind),
				      MUXQ_SLOT_MIN_US, MUXQ_SLOT_MAX_US);
	} else if (strcmp(word, "none")) {
		parse_list(word, &setting.cpus);
	}
	word = next_word(rest);
	if (word)
		die("'%s' has no place in '%s'", word, forms[kind]);
	return setting;
}

static enum kind parse_kind(const char *word)
{
	for (enum kind kind = 0; kind < NR_KINDS; kind++)
		if (!strcmp(word, kind_names[kind]))
			return kind;
	die("'%s' is not cpus, period, group, slots or gang", word);
}

/* A no-break space or a dash from a web page would look right in any other message. */
static void check_ascii(const char *line)
{
	for (const char *at = line; *at; at++)
		if (*at & 0x80)
			die("column %td has a character that is not ASCII: type it again",
			    at - line + 1);
}

static void parse_line(struct config *config, char *line, unsigned int number)
{
	const struct setting *earlier;
	struct setting setting;
	const char *word;
	enum kind kind;

	blame(config, number);
	line[strcspn(line, "#")] = '\0';
	check_ascii(line);
	word = next_word(&line);
	if (!word)
		return;

	kind = parse_kind(word);
	config->lines[kind]++;
	setting = kind == GROUP || kind == GANG ? parse_named(kind, &line) :
						  parse_unnamed(kind, &line);
	setting.line = number;
	earlier = config_find(config, kind, setting.name);
	if (earlier)
		die("'%s%s%s' is on line %u already", word,
		    *setting.name ? " " : "", setting.name, earlier->line);
	for_each_setting(earlier, config)
		if (is_within(setting.cgroup, earlier->cgroup) ||
		    is_within(earlier->cgroup, setting.cgroup))
			die("that cgroup overlaps the one of '%s' on line %u",
			    earlier->name, earlier->line);
	if (kind == GROUP && config_count(config, GROUP) == MUXQ_GROUPS_MAX)
		die("there can be at most %d groups", MUXQ_GROUPS_MAX);
	if (kind == GANG && config_count(config, GANG) == MUXQ_GANGS_MAX)
		die("there can be at most %d gangs", MUXQ_GANGS_MAX);
	config_add(config, &setting);
}

static bool wants_own_slot(const struct setting *setting)
{
	return setting->kind == GANG && setting->slot != MUXQ_SLOT_BY_NAME &&
	       !setting->shared;
}

/* These three return whether all was well, and otherwise have said why not. */
static bool try_line(struct config *config, char *line, unsigned int number)
{
	jmp_buf mistake;

	after_mistake = &mistake;
	if (setjmp(mistake)) {
		after_mistake = NULL;
		return false;
	}
	parse_line(config, line, number);
	after_mistake = NULL;
	return true;
}

static bool check_entitlements(const struct config *config)
{
	unsigned int cpus = cpus_count(&config_find(config, CPUS, "")->cpus);
	const struct setting *setting;
	unsigned int cores = 0;

	for_each_setting(setting, config) {
		cores += setting->kind == GROUP ? setting->cores : 0;
		if (cores <= cpus)
			continue;
		blame(config, setting->line);
		say("too few CPUs: with '%s' the groups are entitled to %u, and 'cpus' gives %u",
		    setting->name, cores, cpus);
		return false;
	}
	return true;
}

static bool check_slots(const struct config *config)
{
	uint32_t count = config_find(config, SLOTS, "")->count;
	const struct setting *gang, *other;
	bool fine = true;

	for_each_setting(gang, config) {
		if (!wants_own_slot(gang))
			continue;
		for (other = config->settings; other < gang; other++)
			if (wants_own_slot(other) &&
			    other->slot % count == gang->slot % count &&
			    cpus_overlap(&other->cpus, &gang->cpus))
				break;
		if (other == gang)
			continue;
		blame(config, gang->line);
		say("'%s' has slot %u of %u, as '%s' has on line %u: choose another, or add 'shared'",
		    gang->name, gang->slot % count, count, other->name,
		    other->line);
		fine = false;
	}
	return fine;
}

static char *read_all(const char *path)
{
	char *text = allocated(calloc(1, MAX_FILE_SIZE + 1));
	FILE *file = fopen(path, "re");
	size_t size = file ? fread(text, 1, MAX_FILE_SIZE + 1, file) : 0;

	if (!file || ferror(file))
		die("cannot read it: %m");
	fclose(file);
	if (size > MAX_FILE_SIZE)
		die("it is larger than %d MB", MAX_FILE_SIZE >> 20);
	if (strlen(text) < size)
		die("it has NUL bytes, as UTF-16 does: save it as UTF-8");
	return text;
}

/* Cuts off the line at *@rest, which ends with LF, CR LF, CR or the text. */
static char *next_line(char **rest)
{
	char *line = *rest, *end = line + strcspn(line, "\r\n");

	*rest = end + (strncmp(end, "\r\n", 2) ? !!*end : 2);
	*end = '\0';
	return line;
}

struct config config_read(const char *path, bool all_shared)
{
	struct config config = { .path = path };
	bool fine = true, cpus_known, slots_known;
	char *text, *rest;

	blame(&config, 0);
	text = read_all(path);
	rest = text;
	if (!strncmp(rest, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		rest += strlen(BYTE_ORDER_MARK);
	for (unsigned int number = 1; *rest; number++)
		fine &= try_line(&config, next_line(&rest), number);
	free(text);

	/* A default must not stand in for a line that had a mistake. */
	cpus_known = !config.lines[CPUS] || config_find(&config, CPUS, "");
	slots_known = !config.lines[SLOTS] || config_find(&config, SLOTS, "");
	config.empty = !config.count;
	config_complete(&config);
	fine &= cpus_known && check_entitlements(&config);
	fine &= slots_known && (check_slots(&config) || all_shared);
	if (!fine)
		exit(failure_status);
	error_place = NULL;
	return config;
}
