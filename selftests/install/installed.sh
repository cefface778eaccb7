#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Usage: installed.sh deb | source
#
# An administrator and a user follow the README. This changes the system that it
# runs on, so it is for the one that "boot" starts.
# shellcheck disable=SC2317
set -u -o pipefail
if ! grep -qsx muxq-test /run/systemd/container; then
	echo "run this through selftests/install/run" >&2
	exit 2
fi
. selftests/lib/tap.sh
way=$1
clone=/home/member/muxq

# Shows a command's output only if it fails.
quietly() {
	"$@" >/tmp/output 2>&1 && return
	tail -n 40 /tmp/output /var/lib/dkms/muxq/*/build/make.log 2>/dev/null | sed 's/^/# /'
	return 1
}

as() {
	setpriv --reuid "$1" --regid "$1" --init-groups env HOME="/home/$1" "${@:2}"
}

eventually() {
	local end=$((SECONDS + 60))

	until "$@"; do
		[ "$SECONDS" -lt "$end" ] || return
		sleep 1
	done
}

install_deb() {
	dpkg --install build/deb/*.deb
}

install_source() {
	git config --system safe.directory '*' &&
		git clone --quiet . "$clone" && chown -R member: "$clone" &&
		as member make -C "$clone" -j"$(nproc)" installable && make -C "$clone" install
}

remove_deb() {
	dpkg-query -Wf '${Package}\n' '*muxq*' | xargs dpkg --purge
}

remove_source() {
	rm /etc/muxq/muxq.conf && make -C "$clone" uninstall
}

built_for() {
	local module

	for module in muxq muxq_rdma; do
		[[ $(modinfo -k "$1" -F vermagic "$module") = "$1 "* ]] || return
	done
}

loads_alone() {
	modprobe muxq && [ -d /sys/module/muxq ] && [ ! -d /sys/module/ib_core ]
}

devices_are_the_groups() {
	modprobe muxq_rdma && udevadm settle &&
		[ "$(stat -c '%U:%G %a' /dev/muxq /dev/muxq_rdma | uniq)" = 'root:muxq 660' ]
}

example() {
	as "$1" MUXQ_BACKEND="$2" /tmp/readme-example /tmp/README.md
}

member_is_served_by_the_module() {
	local before

	before=$(</sys/kernel/muxq/events)
	usermod -aG muxq member && example member kernel &&
		[ "$(</sys/kernel/muxq/events)" -gt "$before" ]
}

outsider_is_served_by_epoll() {
	local before

	before=$(</sys/kernel/muxq/events)
	example outsider '' && [ "$(</sys/kernel/muxq/events)" = "$before" ]
}

web_has() {
	grep -qsx "$1" /sys/kernel/muxq/groups/web/entitlement
}

service_applies_the_settings() {
	printf 'cpus 0\ngroup web cores=1\n' >/etc/muxq/muxq.conf &&
		systemctl is-enabled --quiet muxq && eventually systemctl is-active --quiet muxq &&
		systemctl reload muxq && web_has 1
}

inactive() {
	[ "$(systemctl is-active muxq)" = inactive ]
}

settings_return_with_the_module() {
	rmmod muxq_rdma muxq && eventually inactive &&
		modprobe muxq && eventually web_has 1
}

boot_loads_the_module() {
	rmmod muxq && eventually inactive &&
		/lib/systemd/systemd-modules-load && eventually web_has 1
}

missing_module_holds_nothing_up() {
	rmmod muxq && eventually inactive &&
		echo 'install muxq /bin/false' >/etc/modprobe.d/broken.conf &&
		timeout 60 systemctl start muxq && inactive
}

nothing_is_left() {
	! find /etc /usr /var/lib/dkms -xdev -iname '*muxq*' | sed 's/^/# /' | grep .
}

useradd --create-home member
useradd --create-home outsider
cp README.md selftests/install/readme-example /tmp

check "$way: installs" quietly "install_$way"
echo "# at $SECONDS s"
for dir in /lib/modules/*; do
	check "DKMS has built for ${dir##*/}, under $(uname -r)" built_for "${dir##*/}"
done
check "muxq loads without RDMA" loads_alone
check "both devices are root:muxq 0660" devices_are_the_groups
check "the README's example runs on the module for a member" member_is_served_by_the_module
check "and on epoll for anyone else" outsider_is_served_by_epoll
check "the examples find theirs" quietly as member MUXQ_BACKEND=kernel muxq-timewarp --end 1
check "man finds a function" quietly as member man 3 muxq_release
check "muxq.service applies muxq.conf" service_applies_the_settings
check "the settings return when the module does" settings_return_with_the_module
check "a boot loads the module" boot_loads_the_module
check "a missing module fails no unit" missing_module_holds_nothing_up
check "$way: uninstalls" quietly "remove_$way"
check "nothing is left" nothing_is_left
finish
