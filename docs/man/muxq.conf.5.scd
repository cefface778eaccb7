muxq.conf(5)

# NAME

muxq.conf - the groups and gangs of the muxq module

# SYNOPSIS

_/etc/muxq/muxq.conf_

# DESCRIPTION

*muxq.service* runs *muxqctl apply* on this file each time that the module is loaded.
After a change, *muxqctl apply --check* says what would happen, and *systemctl reload
muxq* does it. Queues need none of these settings.

The file is the whole configuration. A setting that it leaves out gets its default.
A group or a gang that it does not name is removed, and if a program uses that one,
the file is refused. Gangs that *muxqctl run* and *follow* made for a job are left
alone. A file with a mistake changes nothing, and nor does one with no settings.

Lines may come in any order, and each may be given once. Spaces or tabs separate
words, and *#* starts a comment.

*cpus* _LIST_
	The CPUs that groups share, such as *0-3,8*. The default is *none*.

*period* _MS_
	How often they are shared out: 1 to 1000 ms, and by default 10.

*group* _NAME_ [*cores=*_N_] [*owner=*_USER_] [*cgroup=*_PATH_]
	A group, which gets its cores whenever it has work for them, and may borrow
	idle ones. The defaults are 0 cores and root. All that runs in the cgroup at
	_PATH_, below _/sys/fs/cgroup_, is in the group whenever there is such a cgroup.

*slots* _COUNT_ _MS_
	How many slots make a cycle, and their length. The default is 4 of 100 ms.

*gang* _NAME_ [*slot=*_N_] [*cpus=*_LIST_] [*owner=*_USER_] [*shared*]
	A gang. The defaults are a slot that follows from the name, all CPUs and root.
	Two gangs may be given one slot on the same CPUs only if one of them is *shared*.

Keep the slots, and each gang's name and slot, alike on every machine.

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
