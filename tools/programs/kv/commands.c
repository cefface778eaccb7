// SPDX-License-Identifier: MIT
/* Finding a request's command, and running it: at once, or at EXEC. */
#include <stdio.h>

#include "commands.h"

static void do_multi(const struct call *call)
{
	struct transaction *t = &call->caller->transaction;

	if (t->open)
		reply_error(call->out, "MULTI calls can not be nested");
	else
		do_ok(call);
	t->open = true;
}

static void do_discard(const struct call *call)
{
	struct transaction *t = &call->caller->transaction;

	if (t->open)
		do_ok(call);
	else
		reply_error(call->out, "DISCARD without MULTI");
	transaction_end(t);
}

static void run_queued(const struct transaction *t, struct call call)
{
	const struct queued *queued;

	reply_number(call.out, '*', t->count);
	store_begin();
	for (queued = t->first; queued; queued = queued->next) {
		call.name = queued->command->name;
		call.args = queued->args;
		call.count = queued->count;
		queued->command->run(&call);
	}
	store_end();
}

static void do_exec(const struct call *call)
{
	struct transaction *t = &call->caller->transaction;

	if (call->count)
		reply_text(
			call->out,
			"-EXECABORT Transaction discarded because of: wrong number of arguments for 'exec' command\r\n");
	else if (t->aborted)
		reply_text(
			call->out,
			"-EXECABORT Transaction discarded because of previous errors.\r\n");
	else if (t->open)
		run_queued(t, *call);
	else
		reply_error(call->out, "EXEC without MULTI");
	transaction_end(t);
}

static const struct command transaction_commands[] = {
	{ "multi", 0, 0, do_multi, .immediate = true },
	{ "exec", 0, SIZE_MAX, do_exec, .immediate = true },
	{ "discard", 0, 0, do_discard, .immediate = true },
	{},
};

/* Leaves the first @skip characters of each name out of the comparison. */
static const struct command *find(const struct command *table,
				  struct slice name, size_t skip)
{
	for (; table->name; table++)
		if (is(name, table->name + skip))
			return table;
	return NULL;
}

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
		    quoted(name), name.data, args);
}

/* Takes a subcommand's name off the arguments. Replies only if it fails. */
static const struct command *resolve(struct slice name, struct call *call)
{
	const struct command *command =
		find(key_commands, name, 0)		   ?:
			find(connection_commands, name, 0) ?:
			find(transaction_commands, name, 0);

	if (!command) {
		unknown_command(name, call);
		return NULL;
	}
	if (command->subcommands && call->count) {
		command = find(command->subcommands, *call->args,
			       name.length + 1);
		if (!command) {
			reply_error(call->out, "unknown subcommand '%.*s'.",
				    quoted(call->args[0]), call->args[0].data);
			return NULL;
		}
		call->args++;
		call->count--;
	}
	if (call->count < command->min || call->count > command->max) {
		reply_error(call->out, WRONG_COUNT, command->name);
		return NULL;
	}
	call->name = command->name;
	return command;
}

bool command_run(struct caller *caller, const struct slice *argv, size_t argc,
		 struct replies *out)
{
	struct call call = { NULL, argv + 1, argc - 1, caller, out };
	const struct command *command = resolve(argv[0], &call);
	struct transaction *t = &caller->transaction;
	const char *error;

	if (!command) {
		transaction_abort(t);
		return true;
	}
	if (!t->open || command->immediate) {
		if (command->run)
			command->run(&call);
		return !command->ends;
	}
	error = transaction_add(t, command, call.args, call.count);
	if (error) {
		reply_error(out, "%s", error);
		transaction_abort(t);
	} else {
		reply_text(out, "+QUEUED\r\n");
	}
	return true;
}

void caller_free(struct caller *caller)
{
	transaction_end(&caller->transaction);
	value_put(caller->name);
}
