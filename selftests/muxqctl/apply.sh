#!/bin/bash
# SPDX-License-Identifier: MIT
#
# muxqctl apply: the file, what it refuses, and that a refusal changes nothing.
# shellcheck disable=SC2317,SC2016
set -u
. selftests/lib/muxqctl.sh

conf=$work/muxq.conf
sys=/sys/kernel/muxq
first='cpus 0-1\nperiod 2.5\ngroup web cores=2 owner=nobody\ngroup 7\nslots 2 50\n'
first+='gang a slot=5 cpus=1\ngang b\n'
first_state='0-1 2500 2 50000 7:0:0 web:2:65534 a:5:1:0 b:4294967295:0-1:0'

# Whether the module's settings, in short, are $1.
state_is() {
	local file dir value state=''

	for file in cores/{cpus,period_us} slots/{count,length_us}; do
		read -r value <"$sys/$file"
		state+="$value "
	done
	for dir in "$sys"/{groups,gangs}/*/; do
		[ -d "$dir" ] || continue
		dir=${dir%/}
		state+=${dir##*/}
		for file in entitlement given_slot cpus owner; do
			[[ -e $dir/$file && $dir/$file != */groups/*/cpus ]] || continue
			read -r value <"$dir/$file"
			state+=:$value
		done
		state+=' '
	done
	[ "$state" = "$1 " ] || ! echo "# expected '$1', and found '$state'"
}

# Writes $1, with its escapes, to the file.
write() {
	printf %b "$1" >"$conf"
}

checks_for_anyone() {
	write "$first" &&
		prints $'^cpus 0-1\nperiod 2.5\ngroup web cores=2 owner=nobody\n.*\ngang b cpus=0-1 owner=root\n$' \
			"${nobody[@]}" "$ctl" apply --check "$conf" &&
		fails 1 'only an administrator' "${nobody[@]}" "$ctl" apply "$conf" &&
		state_is ' 10000 4 100000'
}

applies_once() {
	prints 'gang a slot=5 cpus=1 ' "$ctl" apply "$conf" && state_is "$first_state" &&
		prints '^$' "$ctl" apply "$conf"
}

accepts_what_editors_save() {
	write '\xef\xbb\xbfgang b\r\n\r\n\tgroup\tweb  owner=65534\tcores=2 # caf\xe9\r\n# old Mac\rperiod 2.50 \r'
	printf 'group 7#\nslots 2 50\ngang a cpus=1 slot=5\ncpus 1,0' >>"$conf"
	prints '^$' "$ctl" apply "$conf"
}

# Whether the lines $1, after two that would change something, give a message like $2.
refuses() {
	write "period 7\r\ngang new\n$1" && fails 1 "^muxqctl: $conf$2" "$ctl" apply "$conf" &&
		state_is "$first_state"
}

reports_every_mistake() {
	local line=$'[^\n]*\n'

	refuses 'grup a\ngroup b cores=x\ngang c slot=1\ngroup d cores=1\ngang e slot=5' \
		":3: 'grup'$line.*:4: cores is$line.*:6: too few CPUs$line.*:7: 'e' has slot 1 of 4$line\$" &&
		refuses 'cpus x\ngroup a cores=1\nslots 0 1\ngang b slot=0\ngang c slot=4' \
			":3: 'x'${line}muxqctl: $conf:5: $line\$"
}

lets_gangs_share_a_slot() {
	write 'gang a slot=0 cpus=0\ngang b slot=0 cpus=1\ngang c slot=4 shared' &&
		prints 'gang c slot=4 ' "$ctl" apply --check "$conf"
}

# Version 1 of the file allows this, so the service's own command must take it.
the_service_loads_gangs_in_one_slot() {
	local start

	read -ra start < <(sed -n 's|^ExecStart=.*/muxqctl \(.*\) /etc/.*|\1|p' tools/install/muxq.service.in)
	write 'gang a slot=1\ngang b slot=1' &&
		prints ":2: 'b' has slot 1" "$ctl" "${start[@]}" "$conf" &&
		state_is ' 10000 4 100000 a:1:0-1:0 b:1:0-1:0' &&
		write "$first" && "$ctl" apply "$conf" >/dev/null
}

refuses_an_empty_file() {
	local text

	for text in '' '\xef\xbb\xbf\r\n' '# cpus 1\n'; do
		write "$text" && fails 1 'no settings.*--empty' "$ctl" apply "$conf" || return
	done
	state_is "$first_state"
}

# The gang's CPU passes the check, because sysfs is made to say that it exists.
rolls_back() {
	echo 0-9 >"$work/present"
	write 'cpus 1\nperiod 7\ngroup db cores=1\nslots 3 10\ngang a slot=1 cpus=0\ngang c cpus=0\ngang d cpus=9\n'
	fails 1 "$conf:7: the module refuses 'gang d .*no such CPU; nothing has changed" \
		unshare --mount sh -c 'mount --bind "$0" /sys/devices/system/cpu/present && exec "$@"' \
		"$work/present" "$ctl" apply "$conf" && state_is "$first_state"
}

# Runs the rest of the arguments beside "muxqctl run $1".
beside() {
	local pid status=0

	# shellcheck disable=SC2086
	$ctl run $1 -- sh -c 'echo >"$0"; exec sleep 60' "$work/fifo" 2>/dev/null &
	pid=$!
	read -rt 15 <>"$work/fifo"
	"${@:2}" || status=1
	kill "$pid"
	wait "$pid"
	# This lets go of its cgroup at once.
	$ctl group period 2.5
	return "$status"
}

keeps_a_group_in_use() {
	refuses '' ": (the module refuses 'remove group 7'|group '7' is not in the file, but is in use)"
}

follows_a_cgroup_by_its_path() {
	local path

	write "${first}group db cgroup=/job" && $ctl apply "$conf" >/dev/null &&
		says "$sys"/groups/db/cgroup $'^/sys/fs/cgroup/job\n$' || return
	for path in job/ /sys/fs/cgroup//job; do
		write "${first}group db cgroup=$path" && prints '^$' "$ctl" apply "$conf" || return
	done
	says "$sys"/groups/db/workers '^[1-9]' &&
		write "${first}group db cgroup=later" &&
		prints 'there is no /sys/fs/cgroup/later yet' "$ctl" apply "$conf" &&
		says "$sys"/groups/db/workers '^0' &&
		write "$first" && prints $'^remove group db\n$' "$ctl" apply "$conf"
}

keeps_a_gang_in_use() {
	refuses 'gang a' ": gang 'b' is not in the file, but is in use"
}

leaves_a_job_alone() {
	write "$first" && prints '^$' "$ctl" apply "$conf" && [ -d "$sys"/gangs/job ] &&
		write "${first}gang job" && fails 1 ":8: gang 'job' was made for a job" "$ctl" apply "$conf"
}

moves_cores_while_the_cpus_shrink() {
	write 'cpus 1\ngroup db cores=1\ngroup web\n' &&
		prints $'^group web cores=0 .*\nremove group 7\nremove gang a\n' "$ctl" apply "$conf" &&
		state_is '1 10000 4 100000 db:1:0 web:0:0'
}

shows_in_the_monitors() {
	prints $'\nmuxq_group_entitlement.group="web". 2\n.*\nmuxq_gang_slot.gang="a". 1\n' \
		"$ctl" stats --prometheus &&
		prints '"group": "7",.*"gang": "b",' "$ctl" stats --json &&
		prints $'GROUP\n.* 2 +0 +0 +0 0.00 +0.00 0.00 +0 web\n.*GANG\n +1 [a-z]+ +0 .* a\n' \
			"$ctl" top --count 1 --interval 0.1
}

replaces_a_full_table() {
	printf 'gang old%d\n' {1..256} >"$conf" && $ctl apply "$conf" >/dev/null &&
		echo 'gang more' >>"$conf" && fails 1 ':257: .* at most 256 gangs' "$ctl" apply "$conf" &&
		write 'gang new slot=1' && $ctl apply "$conf" >/dev/null &&
		state_is ' 10000 4 100000 new:1:0-1:0'
}

# With its settings turned on, and this machine's CPUs for its own.
the_example_works() {
	sed -E 's/^#([a-z])/\1/; s/(2-7|8-15)/0-1/; s/cores=4/cores=1/' tools/muxqctl/muxq.conf >"$conf" &&
		prints 'group web cores=1 .*gang solver' "$ctl" apply "$conf" &&
		$ctl apply --empty tools/muxqctl/muxq.conf >/dev/null && state_is ' 10000 4 100000' &&
		prints '^$' "$ctl" apply tools/muxqctl/muxq.conf
}

mkfifo "$work/fifo"
check "checks for anyone" checks_for_anyone
check "applies once" applies_once
check "accepts what editors save" accepts_what_editors_save
check "shows in the monitors" shows_in_the_monitors
check "needs the file" fails 1 "$work/none: cannot read it: No such" "$ctl" apply "$work/none"
check "refuses a word" refuses 'grup\e[2J a' ":3: 'grup.x1b.2J' is not cpus"
check "refuses a name" refuses '\ngroup a/b' ":4: 'a/b' cannot name a group[^"$'\n]*\n$'
check "refuses a key" refuses 'group a slot=1' ":3: 'slot=' has no place in 'group NAME"
check "refuses a key twice" refuses 'gang a slot=1 slot=1' ":3: 'slot=' is given twice"
check "refuses a line twice" refuses 'period 7' ":3: 'period' is on line 1 already"
check "refuses too few words" refuses 'slots 2' ":3: too few words for 'slots COUNT MS'"
check "refuses too many words" refuses 'cpus 0 1' ":3: '1' has no place in 'cpus LIST'"
check "refuses a user" refuses 'group a owner=no-such-user' ':3: there is no user'
check "refuses a missing CPU" refuses 'gang a cpus=9' ':3: there is no CPU 9'
check "refuses too many cores" refuses 'group a cores=1\ngroup b cores=1\ncpus 0' ":4: too few CPUs: with 'b'"
check "refuses a no-break space" refuses 'cpus\xc2\xa00' ':3: column 5 .* not ASCII'
check "refuses UTF-16" refuses 'c\0p\0' ': .*save it as UTF-8'
check "refuses one slot for two gangs" refuses 'slots 2 50\ngang a slot=0\ngang b slot=2 cpus=1' \
	":5: 'b' has slot 0 of 2, as 'a' has on line 4"
check "lets gangs share a slot" lets_gangs_share_a_slot
check "the service loads gangs in one slot" the_service_loads_gangs_in_one_slot
check "reports every mistake" reports_every_mistake
check "refuses an empty file" refuses_an_empty_file
check "rolls back what the module refuses" rolls_back
check "refuses the root cgroup" refuses 'group a cgroup=/' ":3: '/' is the whole machine"
check "refuses cgroups that overlap" refuses 'group a cgroup=x/y\ngroup b cgroup=/x' ":4: .* of 'a' on line 3"
check "follows a cgroup by its path" follows_a_cgroup_by_its_path
check "keeps a group in use" beside '--group 7' keeps_a_group_in_use
check "keeps a gang in use" beside '--gang b' keeps_a_gang_in_use
check "leaves a job alone" beside '--gang job' leaves_a_job_alone
check "moves cores while the CPUs shrink" moves_cores_while_the_cpus_shrink
check "replaces a full table" replaces_a_full_table
check "the example works" the_example_works
finish
