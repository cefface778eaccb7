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
alone. A file with a mistake changes nothing.

Lines may come in any order, and each may be given once. Spaces or tabs separate
words, and *#* starts a comment.

*cpus* _LIST_
	The CPUs that groups share, such as *0-3,8*. The default is *none*.

*period* _MS_
	How often they are shared out: 1 to 1000 ms, and by default 10.

*group* _NAME_ [*cores=*_N_] [*owner=*_USER_]
	A group, which gets its cores whenever it has work for them, and may borrow
	idle ones. The defaults are 0 cores and root.

*slots* _COUNT_ _MS_
	How many slots make a cycle, and their length. The default is 4 of 100 ms.

*gang* _NAME_ [*slot=*_N_] [*cpus=*_LIST_] [*owner=*_USER_]
	A gang. The defaults are a slot that follows from the name, all CPUs and root.

Keep the slots, and each gang's name and slot, alike on every machine.

# EXAMPLES

```
cpus 2-7
group web cores=4 owner=www-data
group batch

slots 2 100
gang solver slot=0 cpus=8-15
```

# SEE ALSO

*muxqctl*(1), *muxq*(7)
