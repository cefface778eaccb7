// SPDX-License-Identifier: MIT
/* The commands with which a client sets up its connection, and checks it. */
#include <stdio.h>

#include "call.h"
#include "request.h"

/* Clients choose what to send by this. */
#define REDIS_VERSION "7.0.0"
#define NOT_GRAPHIC "cannot contain spaces, newlines or special characters."

static void do_echo(const struct call *call)
{
	reply_bulk(call->out, call->args[0]);
}

static void do_ping(const struct call *call)
{
	if (call->count > 1)
		reply_error(call->out, WRONG_COUNT, call->name);
	else if (call->count)
		do_echo(call);
	else
		reply_text(call->out, "+PONG\r\n");
}

static void do_select(const struct call *call)
{
	int64_t index;

	if (!parse_integer(call->args[0], &index))
		reply_error(call->out, NOT_AN_INTEGER);
	else if (index)
		reply_error(call->out, "DB index is out of range");
	else
		do_ok(call);
}

static bool is_graphic(struct slice word)
{
	size_t i;

	for (i = 0; i < word.length; i++)
		if (word.data[i] < '!' || word.data[i] > '~')
			return false;
	return true;
}

/* Replies only if it fails. An empty name is none. */
static bool set_name(const struct call *call, struct slice name)
{
	struct value *new = NULL;

	if (!is_graphic(name)) {
		reply_error(call->out, "Client names " NOT_GRAPHIC);
		return false;
	}
	if (name.length) {
		new = value_new(name, 0);
		if (!new) {
			reply_error(call->out, "out of memory");
			return false;
		}
	}
	value_put(call->caller->name);
	call->caller->name = new;
	return true;
}

static void do_setname(const struct call *call)
{
	if (set_name(call, call->args[0]))
		do_ok(call);
}

static void do_getname(const struct call *call)
{
	reply_value(call->out, call->caller->name);
}

/* No command here lists the clients, so there is nothing to keep. */
static void do_setinfo(const struct call *call)
{
	struct slice field = call->args[0];

	if (!is(field, "lib-name") && !is(field, "lib-ver"))
		reply_error(call->out, "Unrecognized option '%.*s'",
			    quoted(field), field.data);
	else if (!is_graphic(call->args[1]))
		reply_error(call->out, "%.*s " NOT_GRAPHIC, quoted(field),
			    field.data);
	else
		do_ok(call);
}

static void do_id(const struct call *call)
{
	struct caller *caller = call->caller;
	static int64_t last_id;

	if (!caller->id)
		caller->id = __atomic_add_fetch(&last_id, 1, __ATOMIC_RELAXED);
	reply_number(call->out, ':', caller->id);
}

static void reply_word(struct replies *out, const char *word)
{
	reply_bulk(out, (struct slice){ word, strlen(word) });
}

static void reply_hello(const struct call *call)
{
	struct replies *out = call->out;

	reply_map(out, 7);
	reply_word(out, "server");
	reply_word(out, "muxq-kv");
	reply_word(out, "version");
	reply_word(out, REDIS_VERSION);
	reply_word(out, "proto");
	reply_number(out, ':', out->resp3 ? 3 : 2);
	reply_word(out, "id");
	do_id(call);
	reply_word(out, "mode");
	reply_word(out, "standalone");
	reply_word(out, "role");
	reply_word(out, "master");
	reply_word(out, "modules");
	reply_number(out, '*', 0);
}

static void do_hello(const struct call *call)
{
	int64_t version = call->out->resp3 ? 3 : 2;
	size_t i;

	if (call->count && !parse_integer(call->args[0], &version)) {
		reply_error(
			call->out,
			"Protocol version is not an integer or out of range");
		return;
	}
	if (version != 2 && version != 3) {
		reply_text(call->out,
			   "-NOPROTO unsupported protocol version\r\n");
		return;
	}
	for (i = 1; i < call->count; i += 2) {
		if (!is(call->args[i], "setname") || i + 1 == call->count) {
			reply_error(call->out,
				    "Syntax error in HELLO option '%.*s'",
				    quoted(call->args[i]), call->args[i].data);
			return;
		}
	}
	if (call->count > 1 && !set_name(call, call->args[call->count - 1]))
		return;
	call->out->resp3 = version == 3;
	reply_hello(call);
}

static bool wants_section(const struct call *call, const char *name)
{
	const struct slice *arg;

	for (arg = call->args; arg < call->args + call->count; arg++)
		if (is(*arg, name) || is(*arg, "default") || is(*arg, "all") ||
		    is(*arg, "everything"))
			return true;
	return !call->count;
}

/* Only what clients read to learn that a server is ready, and of what kind. */
static void do_info(const struct call *call)
{
	static const struct {
		char name[16], fields[64];
	} sections[] = {
		{ "Server",
		  "redis_version:" REDIS_VERSION "\r\nredis_mode:standalone" },
		{ "Persistence", "loading:0" },
		{ "Replication", "role:master" },
	};
	char text[sizeof(sections) + 8 * ARRAY_SIZE(sections)] = "";
	size_t i, used = 0;

	for (i = 0; i < ARRAY_SIZE(sections); i++)
		if (wants_section(call, sections[i].name))
			used += sprintf(text + used, "%s# %s\r\n%s\r\n",
					used ? "\r\n" : "", sections[i].name,
					sections[i].fields);
	reply_verbatim(call->out, (struct slice){ text, used });
}

static const struct command client_commands[] = {
	{ "client|setinfo", 2, 2, .run = do_setinfo },
	{ "client|setname", 1, 1, .run = do_setname },
	{ "client|getname", 0, 0, .run = do_getname },
	{ "client|id", 0, 0, .run = do_id },
	{},
};

const struct command connection_commands[] = {
	{ "ping", 0, SIZE_MAX, .run = do_ping },
	{ "echo", 1, 1, .run = do_echo },
	{ "hello", 0, SIZE_MAX, .run = do_hello },
	{ "client", 1, SIZE_MAX, .subcommands = client_commands },
	{ "select", 1, 1, .run = do_select },
	{ "info", 0, SIZE_MAX, .run = do_info },
	{ "quit", 0, SIZE_MAX, do_ok, .immediate = true, .ends = true },
	/* A web page can make a browser send HTTP to a port on loopback. */
	{ "post", 0, SIZE_MAX, .immediate = true, .ends = true },
	{ "host:", 0, SIZE_MAX, .immediate = true, .ends = true },
	{},
};
