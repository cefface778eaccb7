#!/bin/bash
# SPDX-License-Identifier: MIT
#
# muxqctl group, and run and follow for groups, and what they refuse.
# shellcheck disable=SC2317,SC2016
set -u
. selftests/lib/muxqctl.sh

own=$(grep ^0:: /proc/self/cgroup)
own=/sys/fs/cgroup${own#0::}
sys=/sys/kernel/muxq

# Whether muxqctl group, with the rest of the arguments, leaves $2 in the file $1.
sets() {
	$ctl group "${@:3}" && says "$sys/$1" "^$2"$'\n$'
}

helps() {
	prints 'group.*run' "$ctl" --help &&
		prints 'group set NAME' "$ctl" group set --help &&
		prints 'Usage: muxqctl run' "$ctl" run --help
}

makes_a_group() {
	sets groups/web/entitlement 0 set web && says "$sys"/groups/web/owner '^0'
}

keeps_the_other_field() {
	sets groups/db/owner 65534 set db --cores 1 --owner nobody &&
		sets groups/db/entitlement 1 set db --owner 4242 &&
		sets groups/db/owner 4242 set --cores=1 db
}

needs_an_administrator() {
	fails 1 'only an administrator' "${nobody[@]}" "$ctl" group cpus 0 &&
		fails 1 'only an administrator' \
			setpriv --bounding-set -sys_admin "$ctl" group remove db
}

passes_signals() {
	local pid

	$ctl run --group web -- sleep 60 &
	pid=$!
	until [ "$(</proc/"$pid"/comm)" = sleep ]; do
		kill -0 "$pid" || return
	done
	fails 1 "'web' is in use \(workers: [01]\)" "$ctl" group remove web || return
	kill -TERM "$pid"
	wait "$pid"
	[ $? = 143 ]
}

# Whether the group $1 comes to have $2 workers.
has_workers() {
	local deadline=$((SECONDS + 10))

	until [ "$(<"$sys/groups/$1/workers")" = "$2" ]; do
		((SECONDS < deadline)) || return
	done
}

leaves_the_program_alone() {
	prints $'^web 1 unset\n0::[^\n]*/muxq-job.[0-9]+\n0\n1\n2\n3\n$' "$ctl" run --group web "$ctl" run --cosched \
		sh -c 'echo $MUXQ_GROUP $MUXQ_COSCHED ${LD_PRELOAD-unset}; grep ^0:: /proc/self/cgroup; ls /proc/self/fd' &&
		[[ $(<"$work/out") != *muxq-job*muxq-job* ]]
}

a_user_needs_a_cgroup() {
	local mode status

	mode=$(stat -c %a /dev/muxq)
	chmod 666 /dev/muxq
	fails 125 'cannot make the cgroup .*Delegate' "${nobody[@]}" "$ctl" run --group db true &&
		mkdir "$own/user" && chown nobody "$own"/user{,/cgroup.procs} && (
		echo 0 >"$own/user/cgroup.procs" &&
			fails 125 'belongs to 4242, and you are nobody' "${nobody[@]}" "$ctl" run --group db true &&
			$ctl group set db --owner nobody && "${nobody[@]}" "$ctl" run --group db true
	) && $ctl group set db && rmdir "$own/user"
	status=$?
	chmod "$mode" /dev/muxq
	return "$status"
}

follows_and_stops() {
	local pid status

	sleep 60 &
	pid=$!
	mkdir "$own/service" && echo "$pid" >"$own/service/cgroup.procs" &&
		$ctl follow --group web "$own/service" && has_workers web 1 &&
		fails 1 'followed already' "$ctl" follow --group db "$own" &&
		$ctl follow --stop "$own/service" && has_workers web 0 &&
		fails 1 'is not followed' "$ctl" follow --stop "$own/service"
	status=$?
	kill "$pid"
	wait "$pid"
	rmdir "$own/service" && return "$status"
}

removes() {
	$ctl group remove web && $ctl group remove db && [ ! -e "$sys"/groups/web ] &&
		sets cores/cpus '' cpus none && sets cores/period_us 10000 period 10 &&
		prints 'CPUs: none .*no groups' "$ctl" group
}

without_the_module() {
	local pid status=0

	# A cgroup that is followed does not hold the module, and is let go.
	$ctl group cpus 1 && $ctl group set web || return
	$ctl run --group web sleep 60 &
	pid=$!
	until [[ $(</proc/"$pid"/status) = *$'Cpus_allowed:\t2\n'* ]]; do
		kill -0 "$pid" || return
	done
	[ ! -d /sys/module/muxq_rdma ] || rmmod muxq_rdma
	rmmod muxq || return
	says /proc/"$pid"/status $'Cpus_allowed:\t3\n' || status=1
	kill "$pid"
	wait "$pid"
	rmdir "$own/muxq-job.$pid"
	fails 1 'module is not loaded' "$ctl" group &&
		fails 1 'module is not loaded' "$ctl" group set web &&
		fails 7 $'^muxqctl: [^\n]* runs unmanaged\n$' \
			"$ctl" run --group web -- sh -c '/bin/true; /bin/true; exit 7' || status=1
	insmod "$MUXQ_MODULE" && return "$status"
}

has_no_thread_until_it_is_used() {
	! pgrep 'muxq_(sched|freeze)' && $ctl group period 10 && pgrep muxq_sched >/dev/null
}

check "helps" helps
check "needs a command" fails 2 'name a command' "$ctl"
check "quotes control characters" fails 2 "no command 'a.x1b.2J'" "$ctl" $'a\e[2J'
check "rejects options" rejects 'no option|needs a value|go with' group --what --cores --cores=1
check "rejects a missing operand" fails 2 "'set' takes one NAME" "$ctl" group set
check "rejects lists" rejects 'list of CPUs' 'group cpus' '' 1-0 0, 8192
check "rejects periods" rejects 'from 1 to 1000' 'group period' 0.5 2,5 nan
check "rejects names" rejects 'cannot name' 'group set' .a a/b "$(printf %032d 0)"
check "rejects counts" rejects 'whole number' 'group set a --cores' 1.5 18446744073709551617
check "rejects users" rejects 'no user' 'group set a --owner' no-such-user

check "sets the CPUs" sets cores/cpus 0-1 cpus 1,0
check "sets the period" sets cores/period_us 2500 period 2.5
check "makes a group" makes_a_group
check "keeps the other field" keeps_the_other_field
check "lists for anyone" prints \
	$'CPUs: 0-1 \\(2, of which 1 entitled\\)\nPeriod: 2.5 ms.*\ndb +4242 +1 +0 .*\nweb +root +0 ' \
	"${nobody[@]}" "$ctl" group
check "refuses a missing CPU" fails 1 'no CPU 9: this machine has 0-1' "$ctl" group cpus 0,9
check "refuses too many cores" fails 1 "'web' to 2: 2 managed \(0-1\), .* entitled to 1" \
	"$ctl" group set web --cores 2
check "refuses too few CPUs" fails 1 '0 would be managed, .* entitled to 1' "$ctl" group cpus none
check "refuses to remove what is not there" fails 1 "no group 'a'" "$ctl" group remove a
check "needs an administrator" needs_an_administrator

check "run needs a command" fails 2 'name a command to run' "$ctl" run --cosched
check "run needs the group" fails 125 "no group 'a'" "$ctl" run --group a true
check "a user needs a cgroup, and to own the group" a_user_needs_a_cgroup
check "run needs the device" fails 125 '/dev/muxq: Permission' "${nobody[@]}" "$ctl" run --group db true
check "run cannot execute" fails 126 'Permission denied' "$ctl" run --cosched /etc/passwd
check "run cannot find" fails 127 'No such file' "$ctl" run --cosched no-such-program
check "run passes the status on" fails 3 '^$' "$ctl" run --group web sh -c 'exit 3'
check "run passes signals on" passes_signals
check "run leaves the program alone" leaves_the_program_alone
check "run asks for a short slice" prints 'se.slice +: +100000' "$ctl" run --cosched cat /proc/self/sched
check "follow needs one thing to do" fails 2 'give --group' "$ctl" follow --stop --group web "$own"
check "follow refuses the root" fails 1 'the whole machine' "$ctl" follow --group web /sys/fs/cgroup
check "follows and stops" follows_and_stops
check "removes everything" removes
check "without the module" without_the_module
check "has no thread until it is used" has_no_thread_until_it_is_used
finish
