// SPDX-License-Identifier: MIT
/* The commands. Their replies, errors too, are those of Redis 7. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "commands.h"
#include "request.h"

#define ARRAY_SIZE(a) (sizeof(a) / sizeof((a)[0]))
#define NOT_AN_INTEGER "value is not an integer or out of range"
#define QUOTED_MAX 128

struct call {
	const struct slice *args; /* after the name */
	size_t count;
	struct replies *out;
};

static bool is(struct slice word, const char *name)
{
	return word.length == strlen(name) &&
	       !strncasecmp(word.data, name, word.length);
}

static void do_ok(const struct call *call)
{
	reply_text(call->out, "+OK\r\n");
}

static void do_echo(const struct call *call)
{
	if (call->count)
		reply_bulk(call->out, call->args[0]);
	else
		reply_text(call->out, "+PONG\r\n");
}

static void do_get(const struct call *call)
{
	uint64_t shards = store_lock(call->args, call->count);
	size_t i;

	for (i = 0; i < call->count; i++)
		reply_value(call->out, store_find(call->args[i]));
	store_unlock(shards);
}

static void do_mget(const struct call *call)
{
	reply_number(call->out, '*', call->count);
	do_get(call);
}

static bool exists(struct slice key)
{
	return store_find(key);
}

static void count_keys(const struct call *call, bool (*test)(struct slice key))
{
	uint64_t shards = store_lock(call->args, call->count);
	size_t i, count = 0;

	for (i = 0; i < call->count; i++)
		count += test(call->args[i]);
	store_unlock(shards);
	reply_number(call->out, ':', count);
}

static void do_exists(const struct call *call)
{
	count_keys(call, exists);
}

static void do_del(const struct call *call)
{
	count_keys(call, store_delete);
}

/* Returns what went wrong, or NULL. */
static const char *add_one(struct slice key, int64_t *number)
{
	struct value *old = store_find(key), *new;
	struct slice text = { old ? old->data : "0", old ? old->length : 1 };
	char digits[24];
	bool stored;

	if (!parse_integer(text, number))
		return NOT_AN_INTEGER;
	if (__builtin_add_overflow(*number, 1, number))
		return "increment or decrement would overflow";

	text.data = digits;
	text.length = snprintf(digits, sizeof(digits), "%" PRId64, *number);
	new = value_new(text, old ? old->expires_ms : 0);
	stored = new &&store_set(key, new);
	value_put(new);
	return stored ? NULL : "out of memory";
}

static void do_incr(const struct call *call)
{
	uint64_t shards = store_lock(call->args, 1);
	int64_t number;
	const char *error = add_one(call->args[0], &number);

	store_unlock(shards);
	if (error)
		reply_error(call->out, "%s", error);
	else
		reply_number(call->out, ':', number);
}

/* SET takes at most one option of each group, though as often as one likes. */
enum set_group {
	SET_CONDITION,
	SET_GET,
	SET_EXPIRY,
	SET_GROUPS
};

static const struct set_option {
	const char *name;
	enum set_group group;
	int unit_ms; /* if a time follows */
	bool relative, must_exist;
} set_options[] = {
	{ "nx", SET_CONDITION, .must_exist = false },
	{ "xx", SET_CONDITION, .must_exist = true },
	{ "get", .group = SET_GET },
	{ "keepttl", .group = SET_EXPIRY },
	{ "ex", SET_EXPIRY, .unit_ms = 1000, .relative = true },
	{ "px", SET_EXPIRY, .unit_ms = 1, .relative = true },
	{ "exat", SET_EXPIRY, .unit_ms = 1000 },
	{ "pxat", SET_EXPIRY, .unit_ms = 1 },
};

struct set {
	const struct set_option *chosen[SET_GROUPS];
	int64_t expires_ms;
};

static const char *parse_expiry(const struct set_option *option,
				struct slice text, int64_t *ms)
{
	if (!parse_integer(text, ms))
		return NOT_AN_INTEGER;
	if (*ms <= 0 || __builtin_mul_overflow(*ms, option->unit_ms, ms) ||
	    (option->relative &&
	     __builtin_add_overflow(*ms, store_now_ms(), ms)))
		return "invalid expire time in 'set' command";
	return NULL;
}

/* Returns what is wrong, or NULL. */
static const char *parse_set(const struct call *call, struct set *set)
{
	const struct set_option *end = set_options + ARRAY_SIZE(set_options);
	const struct slice *time = NULL;
	size_t i;

	for (i = 2; i < call->count; i++) {
		const struct set_option *option = set_options;

		while (option < end && !is(call->args[i], option->name))
			option++;
		if (option == end ||
		    (set->chosen[option->group] ?: option) != option ||
		    (option->unit_ms && ++i == call->count))
			return "syntax error";
		set->chosen[option->group] = option;
		if (option->unit_ms)
			time = &call->args[i];
	}
	if (!time)
		return NULL;
	return parse_expiry(set->chosen[SET_EXPIRY], *time, &set->expires_ms);
}

static void apply_set(const struct call *call, const struct set *set,
		      struct value *new)
{
	const struct set_option *condition = set->chosen[SET_CONDITION];
	uint64_t shards = store_lock(call->args, 1);
	struct value *old = value_get(store_find(call->args[0]));
	bool wanted = !condition || condition->must_exist == !!old;
	bool stored;

	if (old && set->chosen[SET_EXPIRY] && !set->expires_ms)
		new->expires_ms = old->expires_ms;
	stored = wanted && store_set(call->args[0], new);
	store_unlock(shards);

	if (wanted && !stored)
		reply_error(call->out, "out of memory");
	else if (set->chosen[SET_GET])
		reply_value(call->out, old);
	else if (stored)
		do_ok(call);
	else
		reply_value(call->out, NULL);
	value_put(old);
}

static void do_set(const struct call *call)
{
	struct set set = {};
	const char *error = parse_set(call, &set);
	struct value *new;

	new = error ? NULL : value_new(call->args[1], set.expires_ms);
	if (new)
		apply_set(call, &set, new);
	else
		reply_error(call->out, "%s", error ?: "out of memory");
	value_put(new);
}

static const struct command {
	const char *name;
	size_t min, max; /* arguments */
	void (*run)(const struct call *call);
	bool ends;
} commands[] = {
	{ "get", 1, 1, do_get, false },
	{ "set", 2, SIZE_MAX, do_set, false },
	{ "incr", 1, 1, do_incr, false },
	{ "mget", 1, SIZE_MAX, do_mget, false },
	{ "del", 1, SIZE_MAX, do_del, false },
	{ "exists", 1, SIZE_MAX, do_exists, false },
	{ "ping", 0, 1, do_echo, false },
	{ "echo", 1, 1, do_echo, false },
	{ "quit", 0, SIZE_MAX, do_ok, true },
	/* A web page can make a browser send HTTP to a port on loopback. */
	{ "post", 0, SIZE_MAX, NULL, true },
	{ "host:", 0, SIZE_MAX, NULL, true },
};

static void unknown_command(struct slice name, const struct call *call)
{
	char args[QUOTED_MAX + 4] = "";
	size_t i, used = 0;

	for (i = 0; i < call->count && used < QUOTED_MAX; i++)
		used += sprintf(args + used, "'%.*s' ",
				(int)MIN(call->args[i].length,
					 QUOTED_MAX - used),
				call->args[i].data);
	reply_error(call->out,
		    "unknown command '%.*s', with args beginning with: %s",
		    (int)MIN(name.length, QUOTED_MAX), name.data, args);
}

bool command_run(const struct slice *argv, size_t argc, struct replies *out)
{
	const struct call call = { argv + 1, argc - 1, out };
	const struct command *command;

	for (command = commands; command < commands + ARRAY_SIZE(commands);
	     command++) {
		if (!is(argv[0], command->name))
			continue;
		if (call.count < command->min || call.count > command->max)
			reply_error(
				out,
				"wrong number of arguments for '%s' command",
				command->name);
		else if (command->run)
			command->run(&call);
		return !command->ends;
	}
	unknown_command(argv[0], &call);
	return true;
}
