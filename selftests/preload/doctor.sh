#!/bin/bash
# SPDX-License-Identifier: MIT
#
# muxqctl doctor with the module loaded, and the backend that programs then get.
# selftests/vm/secure_boot.sh has the cases with no module.
# shellcheck disable=SC2317,SC2016
set -u
. selftests/lib/tap.sh
. selftests/lib/ranks.sh
. selftests/lib/doctor.sh

nobody=(setpriv --reuid nobody --regid nogroup --clear-groups)
parameters=/sys/module/muxq/parameters
# With an empty /dev, this runs its first argument in a shell, and becomes the rest.
own_dev=(unshare --mount sh -c 'mount -t tmpfs dev /dev && eval "$0" && exec "$@"')

is_content() {
	finds 0 'module +ok.*device +ok.*queue +ok.*unload.*use the module' && backend_is kernel
}

in_a_container() {
	finds 1 'muxq is missing.*Cause: This is a container.*Fix: .*--device /dev/muxq.*epoll backend' \
		"${own_dev[@]}" true env container=podman && backend_is epoll "${own_dev[@]}" true
}

closed_by_its_mode() {
	finds 1 'Permission denied.*Cause: It is root:root with mode 0660, and you are nobody.*Fix: .*chgrp.*epoll backend' \
		"${nobody[@]}" && backend_is epoll "${nobody[@]}"
}

closed_to_other_groups() {
	local status=0

	chgrp users /dev/muxq
	finds 1 "Fix: As root, run 'usermod -aG users nobody'" "${nobody[@]}" &&
		finds 0 'use the module' setpriv --reuid nobody --regid nogroup --groups users || status=1
	chgrp root /dev/muxq
	return "$status"
}

# Version 2 takes a BPF program for this, and refuses in the same way.
closed_by_a_cgroup() {
	local status=0 enter=(sh -c 'echo $$ >"$0/tasks" && exec "$@"' "$work/devices/closed")

	mkdir "$work/devices" && mount -t cgroup -o devices cgroup "$work/devices" || return
	mkdir "$work/devices/closed" && echo "c $number rw" >"$work/devices/closed/devices.deny" &&
		finds 1 'Cause: A device cgroup.*DeviceAllow=/dev/muxq.*epoll backend' "${enter[@]}" &&
		backend_is epoll "${enter[@]}" || status=1
	rmdir "$work/devices/closed"
	umount "$work/devices"
	return "$status"
}

# Runs the rest of the arguments with the limit $1 at 0.
at_the_limit() {
	local saved status=0

	read -r saved <"$parameters/$1"
	echo 0 >"$parameters/$1"
	"${@:2}" || status=1
	echo "$saved" >"$parameters/$1"
	return "$status"
}

names_a_module_and_a_team() {
	local status=0

	modprobe rdma_cm && insmod "${MUXQ_MODULE%.ko}_rdma.ko" || return
	finds 0 'module muxq_rdma uses it.*Process [0-9]+ .bash. of root has fd [0-9]+ .*open' \
		build/bin/muxqctl run --cosched -- bash -c '"$@"; exit' - || status=1
	rmmod muxq_rdma
	return "$status"
}

read -r number </sys/class/misc/muxq/dev
[ ! -d /sys/module/muxq_rdma ] || rmmod muxq_rdma
check "is content" is_content
check "minds MUXQ_BACKEND" finds 0 'epoll backend, because MUXQ_BACKEND' env MUXQ_BACKEND=epoll
check "in a container" in_a_container
check "with a stale node" finds 1 "not the module's device.*mknod -m 660 /dev/muxq c ${number/:/ }" \
	"${own_dev[@]}" 'mknod /dev/muxq c 1 3'
check "under nodev" finds 1 'Cause: .*nodev' \
	"${own_dev[@]}" "mknod /dev/muxq c ${number/:/ } && mount -o remount,nodev /dev"
check "closed by its mode" closed_by_its_mode
check "closed to other groups" closed_to_other_groups
check "closed by a cgroup" closed_by_a_cgroup
check "at the limit on queues" at_the_limit max_user_queues \
	finds 1 "limit max_user_queues, which is 0.*$parameters/max_user_queues.*here cannot open a queue"
check "at the limit on sources" at_the_limit max_user_sources finds 0 'cannot take a source.*max_user_sources'
check "remembers a limit" finds 0 'queue +ok.*max_user_queues, now 1024, has been reached'
check "with low rlimits" finds 1 'only 100 files.*only 64 KB.*no boost' \
	prlimit --nofile=100 --memlock=65536 --rtprio=0 --nice=0 "${nobody[@]}"
check "names a module and a team" names_a_module_and_a_team
finish
