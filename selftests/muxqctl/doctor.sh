#!/bin/bash
# SPDX-License-Identifier: MIT
#
# muxqctl doctor, and the backend that programs get in each case.
# shellcheck disable=SC2317,SC2016
set -u
# What is mounted here must not outlast the script.
[ $# -gt 0 ] || exec unshare --mount "$0" unshared
. selftests/lib/tap.sh
. selftests/lib/ranks.sh

# Where any user can run them.
chmod 755 "$work"
mkdir "$work"/{bin,lib}
cp build/bin/{muxqctl,muxq-echo} "$work/bin"
cp build/lib/libmuxq.so.1 "$work/lib"
unset MUXQ_BACKEND
port=7400
# The guest sees the files of its host, which may be a container.
[ ! -f /.dockerenv ] || mount --bind /dev/null /.dockerenv

nobody=(setpriv --reuid nobody --regid nogroup --clear-groups)
parameters=/sys/module/muxq/parameters
# With only null in /dev, this runs its first argument in a shell, and becomes the rest.
own_dev=(unshare --mount sh -c 'mount -t tmpfs dev /dev && mknod /dev/null c 1 3 &&
	eval "$0" && exec "$@"')

# Whether doctor, under the rest of the arguments, ends with $1 and says something like $2.
finds() {
	local status=0

	"${@:3}" "$work/bin/muxqctl" doctor >"$work/out" 2>&1 || status=$?
	says "$work/out" "$2" && [ "$status" = "$1" ]
}

# Whether a server answers, on the backend $1. The rest of the arguments must exec it.
backend_is() {
	local pid answer='' used=epoll tries=150

	port=$((port + 1))
	"${@:2}" "$work/bin/muxq-echo" "$port" &
	pid=$!
	until exec 3<>"/dev/tcp/127.0.0.1/$port" || ((!tries--)); do
		sleep 0.1
	done 2>/dev/null
	echo hello >&3 && read -rt 15 answer <&3
	exec 3<&-
	[[ ! -d /sys/kernel/muxq || $(</sys/kernel/muxq/queues) = 0 ]] || used=kernel
	kill "$pid"
	wait "$pid"
	[ "$answer $used" = "hello $1" ]
}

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

names_a_module_and_a_process() {
	local status=0

	modprobe rdma_cm && insmod "${MUXQ_MODULE%.ko}_rdma.ko" || return
	finds 0 'module muxq_rdma uses it.*Process [0-9]+ .bash. of root has fd [0-9]+ .*open' \
		bash -c 'exec 7<>/dev/muxq; "$@" 7<&-; exit' - || status=1
	rmmod muxq_rdma
	return "$status"
}

needs_no_rdma_modules() {
	[ "$(/sbin/modinfo -F depends "$MUXQ_MODULE" && echo none)" = $'\nnone' ]
}

# Makes $1 what modinfo finds under the name muxq.
install_module() {
	printf '#!/bin/sh\nexec /sbin/modinfo "$1" "$2" %q\n' "$1" >"$work/bin/modinfo"
	chmod +x "$work/bin/modinfo"
	PATH=$work/bin:$PATH
}

not_installed() {
	rmmod muxq && finds 1 'Cause: It is not installed for Linux 6.*Fix: .*dkms.*epoll backend' &&
		finds 1 'Cause: This is a container.*on the host' env container=podman &&
		"$work/bin/muxqctl" apply --check tools/muxqctl/muxq.conf
}

# The guest has no EFI, and a real lockdown cannot be undone. So both files are made up.
under_secure_boot() {
	local variables=/sys/firmware/efi/efivars

	mount -t tmpfs security /sys/kernel/security && mount -t tmpfs firmware /sys/firmware &&
		mkdir -p "$variables" || return
	echo 'none [integrity] confidentiality' >/sys/kernel/security/lockdown
	printf '\6\0\0\0\1' >"$variables"/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c
	install_module "$MUXQ_MODULE"
	finds 1 'Cause: Secure Boot is on, so .* unsigned.*mokutil --import.*epoll backend' &&
		backend_is epoll
}

# One of Debian's modules stands in for one that is signed with a key that the kernel has.
signed_with_a_known_key() {
	local line

	line=$(modprobe -D dummy) && line=${line#insmod } && install_module "${line%% *}" &&
		finds 1 "nothing has loaded it.*Fix: .*'modprobe muxq'"
}

signed_with_an_unknown_key() {
	mount --bind /dev/null /proc/keys &&
		finds 1 "the key that signed .*, '.+', is not enrolled.*Enroll MOK"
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
check "with low rlimits" finds 1 'only 100 files.*only 64 KB' \
	prlimit --nofile=100 --memlock=65536 "${nobody[@]}"
check "names a module and a process" names_a_module_and_a_process
check "needs no RDMA modules" needs_no_rdma_modules
check "not installed" not_installed
check "under Secure Boot" under_secure_boot
check "signed with a known key" signed_with_a_known_key
check "signed with an unknown key" signed_with_an_unknown_key
[ -d /sys/module/muxq ] || insmod "$MUXQ_MODULE"
finish
