#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Usage: secure_boot.sh KERNEL
#
# A host with no RDMA modules, and then one that will not load muxq.ko. Secure Boot
# works by locking the kernel down, which cannot be undone: hence a guest of its own.
# shellcheck disable=SC2317,SC2016
set -u

if [ "$1" != in-guest ]; then
	# The debug kernel has no signatures and no lockdown.
	[ "$1" = debug ] ||
		exec tools/vm/run --kernel "$1" --cpus 1 --timeout 120 --no-module -- "$0" in-guest
	exit
fi

. selftests/lib/tap.sh
. selftests/lib/ranks.sh
. selftests/lib/doctor.sh

release=$(uname -r)
variable=/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c

# Makes $1 what modinfo finds under the name muxq.
install_module() {
	printf '#!/bin/sh\nexec /sbin/modinfo "$1" "$2" %q\n' "$1" >"$work/bin/modinfo"
	chmod +x "$work/bin/modinfo"
}

needs_no_rdma() {
	insmod "$MUXQ_MODULE" && [ -z "$(/sbin/modinfo -F depends "$MUXQ_MODULE")" ] &&
		[ ! -d /sys/module/ib_core ] && backend_is kernel && rmmod muxq
}

not_installed() {
	finds 1 "Cause: It is not installed for Linux $release.*Fix: .*dkms.*epoll backend" &&
		finds 1 'Cause: This is a container.*on the host' env container=podman &&
		fails 1 'not loaded' "$work/bin/muxqctl" stats &&
		"$work/bin/muxqctl" apply --check tools/muxqctl/muxq.conf
}

not_loaded() {
	install_module "$MUXQ_MODULE" && finds 1 "nothing has loaded it.*Fix: .*'modprobe muxq'"
}

locked_down() {
	mount -t securityfs security /sys/kernel/security &&
		echo integrity >/sys/kernel/security/lockdown &&
		fails 1 'not permitted|rejected' insmod "$MUXQ_MODULE" &&
		finds 1 'Cause: The kernel is locked down.*unsigned.*mokutil --import.*epoll backend' &&
		backend_is epoll
}

# The guest has no EFI, so the firmware's variable is made up.
under_secure_boot() {
	mount -t tmpfs firmware /sys/firmware && mkdir -p "${variable%/*}" &&
		printf '\6\0\0\0\1' >"$variable" && finds 1 'Cause: Secure Boot is on, so .* unsigned'
}

# One of Debian's modules stands in for one that is signed with a key that the kernel has.
signed_with_a_known_key() {
	local line

	line=$(modprobe -D dummy) && line=${line#insmod } && install_module "${line%% *}" &&
		finds 1 'nothing has loaded it'
}

signed_with_an_unknown_key() {
	: >"$work/keys"
	mount --bind "$work/keys" /proc/keys && finds 1 "the key that signed .*, '.+', is not enrolled.*Enroll MOK"
}

PATH=$work/bin:$PATH
check "needs no RDMA modules" needs_no_rdma
check "not installed" not_installed
check "not loaded" not_loaded
check "locked down" locked_down
check "under Secure Boot" under_secure_boot
check "signed with a known key" signed_with_a_known_key
check "signed with an unknown key" signed_with_an_unknown_key
finish
