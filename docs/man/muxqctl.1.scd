muxqctl(1)

# NAME

muxqctl - watch the muxq module, and set up its groups and gangs

# SYNOPSIS

*muxqctl* _COMMAND_ [_ARGUMENT_]...

# DESCRIPTION

Each command takes *--help*. Changing a setting needs *CAP_SYS_ADMIN*, and lasts
until the module is unloaded. For settings that last, see *muxq.conf*(5).

A _NAME_ has up to 31 letters, digits, underscores, hyphens and dots, and starts with
neither of the last two. A _LIST_ of CPUs looks like *0-3,8*. A _USER_ is a name or a
number.

# WATCHING

*doctor*
	Checks whether a program started here can use the module, and gives each
	problem with its cause and its fix. It also says what keeps the module from
	being unloaded. Run it as the service's user, and inside its container.

*top* [*--interval* _SECONDS_] [*--count* _N_] [*--batch*]
	Shows queues, selectors, workers, groups and gangs, by default every second.
	The keys *1* to *5* show one table, *0* shows all, and *q* quits. *--batch*
	prints plain text, which is the default without a terminal.

*stats* [*--json* | *--prometheus*]
	Prints the counters.

*sources* [*--all*] [*--pid* _PID_] [*--json*] [_ADDRESS_]
	Lists the sources that are claimed, have unfinished messages or wait for a
	worker, in the processes that the caller may trace.
	*--all* adds idle ones. With an _ADDRESS_, such as
	*192.0.2.7:5000* or *:5000*, it lists the sockets that have it at either end.

# SETTINGS

*apply* [*--check*] [*--empty*] [_FILE_]
	Makes the settings those of _FILE_, by default _/etc/muxq/muxq.conf_, and
	prints each change. *--check* only prints, which anyone may do. A file with no
	settings undoes them all, and is accepted only with *--empty*.

*group*
	Shows the groups, which share a set of managed CPUs.

*group cpus* _LIST_
	Sets the managed CPUs, or *none*.

*group period* _MS_
	Sets how often they are shared out: 1 to 1000 ms.

*group set* _NAME_ [*--cores* _N_] [*--owner* _USER_]
	Makes or changes a group. A new one is entitled to no cores, and belongs to
	the caller.

*gang*
	Shows the gangs, which take turns in time slots.

*gang slots* _COUNT_ _MS_
	Sets how many slots make a cycle, 1 to 256, and their length, 1 to 60000 ms.

*gang set* _NAME_ [*--slot* _N_] [*--cpus* _LIST_] [*--owner* _USER_]
	Makes or changes a gang. A new one takes its slot from its name, has all CPUs,
	and belongs to the caller.

*group remove* _NAME_, *gang remove* _NAME_
	Removes one that no program uses.

# RUNNING PROGRAMS

*run* [*--group* _NAME_] [*--cosched*] [*--*] _COMMAND_...
	Becomes _COMMAND_, which may be any program. With *--group* it runs in a new
	cgroup, which is kept to the cores of that group. With *--cosched*, its threads
	get a short slice, and so run soon after they wake. Without the module it runs
	unmanaged.

*run --gang* _NAME_ [*--slot* _N_] [*--slots* _COUNT_*x*_MS_] [*--cpus* _LIST_] [*--cosched*] [*--*] _COMMAND_...
	Runs any program in a new cgroup, which is frozen outside the gang's slots.
	For root, a gang is made if there is none. With *--slots*, it refuses to start
	on a machine that has others.

*follow* *--group* _NAME_ | *--gang* _NAME_ [*--slot* _N_] [*--slots* _COUNT_*x*_MS_] [*--cpus* _LIST_] _CGROUP_
	Puts an existing cgroup directory in a group or a gang until it is removed.

*follow --stop* _CGROUP_
	Lets it run freely again. This is for an administrator.

Users other than root need a group or a gang that they own, and a delegated cgroup, as
under *systemd-run --user --scope*.

# EXIT STATUS

0 on success, 1 for a refusal, and 2 for a mistake on the command line. *doctor* gives
1 if it cannot open a queue.

*run* gives the status of _COMMAND_, or 125 if that cannot be managed, 126 if it cannot
be run, and 127 if it is not found.

# EXAMPLES

```
muxqctl group cpus 2-7
muxqctl group set web --cores 4
muxqctl run --group web --cosched -- nginx -g 'daemon off;'
```

# SEE ALSO

*muxq.conf*(5), *muxq*(7)
