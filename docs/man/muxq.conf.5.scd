muxq.conf(5)

# NAME

muxq.conf - the groups and gangs of the muxq module

# SYNOPSIS

_/etc/muxq/muxq.conf_

# DESCRIPTION

This file defines groups and gangs. Queues work without it. *muxq.service* runs *muxqctl apply* on
the file each time the module is loaded. After editing it, run *muxqctl apply --check* to see what
would change, and *systemctl reload muxq* to apply it.

Lines may come in any order, and each setting may be given only once. Words are separated by spaces
or tabs, and *#* starts a comment. The file must be ASCII outside its comments. A UTF-8 byte order
mark and any kind of line ending are accepted. Values have the same form and ranges as in
*muxqctl*(1).

*cpus* _LIST_
	The managed CPUs, which groups share, such as *0-3,8*. The default is *none*.

*period* _MS_
	How often cores are redistributed. The default is 10 ms.

*group* _NAME_ [*cores=*_N_] [*owner=*_USER_] [*cgroup=*_PATH_]
	A group, which gets its _N_ cores whenever it has work for them, and may borrow idle ones.
	The defaults are 0 cores, root and no cgroup. Whenever a cgroup exists at _PATH_, everything
	in it belongs to the group, so a service stays in the group across restarts. _PATH_ is
	absolute, or relative to _/sys/fs/cgroup_; *systemctl show -P ControlGroup nginx* prints a
	service's path. The cgroups of two groups must not overlap.

*slots* _COUNT_ _MS_
	The number of slots in a cycle, and their length. The default is 4 slots of 100 ms.

*gang* _NAME_ [*slot=*_N_] [*cpus=*_LIST_] [*owner=*_USER_] [*shared*]
	A gang. The defaults are a slot derived from the name, all CPUs and root. Two gangs that
	have a CPU in common may be given the same slot, modulo the number of slots, only if one of
	them is marked *shared*. When the module is loaded, the service only warns of this.

Use the same slots, gang names and slot numbers on every machine.

## Applying the file

The file is the whole configuration, so applying it gives the same result as a fresh boot. A setting
that it omits returns to its default. A group or a gang that it does not name is removed, and if a
program is using that group or gang, the whole file is refused. Programs keep running in groups and
gangs whose settings change.

Gangs that *muxqctl run* or *muxqctl follow* created for a job are left alone, and the file may not
name such a gang while it exists.

Each line with a mistake is reported as _FILE_:_LINE_: and the reason. Then nothing is changed, and
the exit status is 1. If the module refuses a change that passed these checks, the earlier changes
are undone. The counters of a group or a gang that is recreated in this way start from 0.

# EXAMPLES

```
cpus 2-7
group web cores=4 cgroup=system.slice/nginx.service
group batch

slots 2 100
gang solver slot=0 cpus=8-15
```

# SEE ALSO

*muxqctl*(1), *muxq*(7)
