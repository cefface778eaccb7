muxqctl(1)

# NAME

muxqctl - watch the muxq module, and set up its groups and gangs

# SYNOPSIS

*muxqctl* _COMMAND_ [_ARGUMENT_]...

# DESCRIPTION

*muxqctl* shows what the muxq module is doing, and manages its groups and gangs. A _group_ is a set
of programs that is guaranteed some cores, and lends them to other groups while it is idle. A _gang_
is a parallel program that runs in the same time slots on every machine.

Each command takes *--help*. Anyone may show the settings, but changing them needs *CAP_SYS_ADMIN*.
A change lasts until the module is unloaded or a file is applied. For permanent settings, see
*muxq.conf*(5).

A _NAME_ has up to 31 letters, digits, underscores, hyphens and dots, and must not start with a
hyphen or a dot. A _LIST_ of CPUs looks like *0-3,8*. A _USER_ is a name or a number.

# WATCHING

*doctor*
	Checks whether a program started here could use the module, and reports each problem with
	its cause and its fix. It changes nothing. Run it as the service's user, and inside the
	service's container. See *CHECKS OF DOCTOR*.

*top* [*--interval* _SECONDS_] [*--count* _N_] [*--batch*]
	Shows queues, selectors, workers, groups and gangs. It updates every _SECONDS_, from 0.1 to
	3600 and by default 1, and exits after _N_ updates if that is given. The keys *1* to *5*
	show one of those tables, which Up, Down, Page Up, Page Down and Home scroll. *0* shows the
	busiest rows of every table, and *q* quits. *--batch* prints each update in full as text,
	which is the default unless input and output are a terminal that can move its cursor.

*stats* [*--json* | *--prometheus*]
	Prints the totals since the module was loaded, the percentiles of the delay, each selector,
	and each queue of the processes that the caller may trace. *--json* and *--prometheus* print
	every figure, including those of groups and gangs.

*sources* [*--all*] [*--pid* _PID_] [*--json*] [_ADDRESS_]
	Lists the sources that are claimed, have unfinished messages or are waiting for a worker, in
	the processes that the caller may trace. Claimed sources come first, oldest first. *--all*
	adds idle sources, *--pid* selects one process, and *--json* prints an array of objects.
	_ADDRESS_ selects the sockets, idle or not, that have that address at either end. It looks
	like *192.0.2.7*, *192.0.2.7:5000*, *:5000*, *2001:db8::7* or *[2001:db8::7]:5000*. Host
	names are not resolved.

# SETTINGS

*apply* [*--check*] [*--empty*] [*--shared*] [_FILE_]
	Changes the module's settings to match _FILE_, by default _/etc/muxq/muxq.conf_, and prints
	each change. *--check* only prints the changes; it needs no privilege and no module. A file
	with no settings would undo all settings, so it is refused unless *--empty* is given or
	nothing would change. With *--shared*, gangs that are given the same slot cause a warning
	and not a refusal.

*group*
	Shows the managed CPUs, the period and each group. See *COLUMNS*.

*group cpus* _LIST_
	Sets the managed CPUs, which are the CPUs that groups share. _LIST_ may be *none*.

*group period* _MS_
	Sets how often cores are redistributed: from 1 to 1000 ms, such as *2.5*.

*group set* _NAME_ [*--cores* _N_] [*--owner* _USER_]
	Creates a group, or changes the given settings of one. A new group is entitled to 0 cores
	and belongs to the caller. The entitlements must not add up to more than the number of
	managed CPUs.

*gang*
	Shows the slots, whether the clock is synchronised, the number and duration of switches, and
	each gang. See *COLUMNS*.

*gang slots* _COUNT_ _MS_
	Sets the number of slots in a cycle, from 1 to 256, and their length, from 1 to 60000 ms.
	Initially there are 4 slots of 100 ms.

*gang set* _NAME_ [*--slot* _N_] [*--cpus* _LIST_] [*--owner* _USER_]
	Creates a gang, or changes the given settings of one. A new gang has a slot derived from its
	name, has all CPUs, and belongs to the caller. _N_ is taken modulo the current number of
	slots. Use the same slots, gang names and slot numbers on every machine.

*group remove* _NAME_, *gang remove* _NAME_
	Removes a group or a gang that no program is using.

# RUNNING PROGRAMS

*run* [*--group* _NAME_] [*--cosched*] [*--*] _COMMAND_...
	Executes _COMMAND_ in place of muxqctl, so the process ID, signals and exit status are the
	command's own. Any program works, even a static one. *--group* runs it in a new cgroup that
	is confined to the group's cores. *--cosched* gives its threads and children a short time
	slice, so that they run soon after they wake; this needs Linux 6.12.

*run --gang* _NAME_ [*--slot* _N_] [*--slots* _COUNTxMS_] [*--cpus* _LIST_] [*--cosched*] [*--*] _COMMAND_...
	Runs _COMMAND_ on the gang's CPUs, in a new cgroup that the module freezes while the gang is
	stopped. If root names a gang that does not exist, one is created from *--slot* and
	*--cpus*, and is removed when its last member exits. The command does not start if the
	machine's slots differ from *--slots*, or an existing gang differs from *--slot* or
	*--cpus*.

*follow* *--group* _NAME_ | *--gang* _NAME_ [*--slot* _N_] [*--slots* _COUNTxMS_] [*--cpus* _LIST_] _CGROUP_
	Puts the existing cgroup directory _CGROUP_, with everything below it, in a group or a gang,
	and exits. This lasts until the cgroup is removed, *follow --stop* is run, or the module is
	unloaded. The caller must be able to write _CGROUP/cgroup.freeze_, and be an administrator
	or the owner of the group or gang. The users of the programs need no rights. A gang is
	created and checked as for *run --gang*, but CPU affinity is left alone: *--cpus* only
	declares which CPUs the job uses.

*follow --stop* _CGROUP_
	Takes the cgroup out of its group or gang. Only an administrator may do this.

*run* creates its cgroup, _muxq-job.PID_, below the caller's own, and the module removes it once it
is empty. A user other than root needs access to _/dev/muxq_, a group or a gang that they own, and a
delegated cgroup, as under *systemd-run --user --scope* or *Delegate=yes*.

*run* also sets *MUXQ_GROUP*, *MUXQ_GANG* and *MUXQ_COSCHED* for libmuxq, according to its options.
A variable whose option is not given keeps its inherited value. If the module is not loaded, *run*
prints one line to say so, and runs the command with its environment unchanged.

With *--gang*, muxqctl stays running as the command's launcher, and exits with the command's status
or signal. Processes that the command leaves behind stay in the gang. If the launcher is killed or
stopped, the job still runs in its slots. The launcher forwards signals to the command: a fatal
signal acts at once, and a signal handler runs when the job next runs. A signal that *kill*(1) sends
to the whole process group can arrive twice.

# COLUMNS

The tables of *group* and *gang* are meant for people. Scripts should read the files in
_/sys/kernel/muxq/groups/NAME_ and _/sys/kernel/muxq/gangs/NAME_, which _sysfs.md_ describes. Most
columns show the file of the same name. The others are *ENTITLED* (_entitlement_), *OWN(s)*
(_entitled_ns_), *BORROWED(s)* (_borrowed_ns_), *LENT(s)* (_lent_ns_) and *RUN(s)* (_run_ns_).

# CHECKS OF DOCTOR

Each check reports any of the problems that are listed under its name.

*module*
	The module is not installed for this kernel, or there are no headers to build it. It is
	installed but not loaded, here or on a container's host. It is unsigned, or signed with an
	unknown key, under Secure Boot or lockdown. Module loading is disabled.

*device*
	_/dev/muxq_ is missing, as in a container, or has the wrong device number. Its mode, a
	*nodev* mount or a device cgroup denies you access.

*queue*
	The module has another ABI version, or you are at one of its limits now.

*limits*
	A limit of the module has refused a request since it was loaded, or your rlimits are low.

*rdma*
	_muxq_rdma.ko_, installed or in the current directory, was built for another *ib_core*, as
	can happen with OFED. That module is loaded, but you may not open the RDMA device nodes.

*unload*
	Another module, or a process that has an fd or only a mapping, would make *rmmod* fail. Only
	root sees all processes.

# EXIT STATUS

0 on success, 1 if the request was refused, and 2 for a mistake on the command line. *doctor* exits
with 1 if it cannot open a queue. *sources* exits with 1 if no socket has _ADDRESS_, or if it found
a queue that it could not read.

*run* exits with the status of _COMMAND_, with 126 if the command cannot be executed, and with 127
if it is not found. It exits with 125 if anything else keeps the command from starting, such as a
group that does not exist or has another owner, no access to _/dev/muxq_, or no delegated cgroup.

# EXAMPLES

```
muxqctl group cpus 2-7
muxqctl group set web --cores 4
muxqctl run --group web --cosched -- nginx -g 'daemon off;'
```

# SEE ALSO

*muxq.conf*(5), *muxq*(7)
