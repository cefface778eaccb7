/* SPDX-License-Identifier: MIT */
/* What a command is given. Replies, errors too, are those of Redis 7. */
#ifndef KV_CALL_H
#define KV_CALL_H

#include <string.h>
#include <sys/param.h>

#include "reply.h"
#include "transaction.h"

#define ARRAY_SIZE(a) (sizeof(a) / sizeof((a)[0]))
#define NOT_AN_INTEGER "value is not an integer or out of range"
#define WRONG_COUNT "wrong number of arguments for '%s' command"
#define QUOTED_MAX 128

/* What lasts from one command of a client to the next. Starts as zeroes. */
struct caller {
	int64_t id; /* given when first asked for */
	struct value *name;
	struct transaction transaction;
};

struct call {
	const char *name;
	const struct slice *args; /* after the name */
	size_t count;
	struct caller *caller;
	struct replies *out;
};

struct command {
	const char *name; /* of a subcommand, "command|subcommand" */
	size_t min, max; /* arguments */
	void (*run)(const struct call *call);
	const struct command *subcommands;
	bool immediate; /* not queued by MULTI */
	bool ends;
};

/* Each table ends with an entry that has no name. */
extern const struct command key_commands[], connection_commands[];

static inline bool is(struct slice word, const char *name)
{
	return word.length == strlen(name) &&
	       !strncasecmp(word.data, name, word.length);
}

/* The precision of a "%.*s" that quotes a client's word in an error. */
static inline int quoted(struct slice word)
{
	return MIN(word.length, QUOTED_MAX);
}

static inline void do_ok(const struct call *call)
{
	reply_text(call->out, "+OK\r\n");
}

#endif
