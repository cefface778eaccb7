#!/bin/bash
# SPDX-License-Identifier: MIT
#
# An ordinary user with sudo clones muxq and follows the README. This changes the system
# that it runs on, so it is for the one that "clean-root" makes.
# shellcheck disable=SC2016,SC2317
set -u -o pipefail
if [ ! -e /srv/muxq.bundle ]; then
	echo "run this through selftests/install/clean-root" >&2
	exit 2
fi
# shellcheck source=selftests/lib/tap.sh
. /srv/tap.sh

# Runs the shell command $1 as that user, in the clone once there is one.
types() {
	setpriv --reuid user --regid user --init-groups \
		env HOME=/home/user PATH=/usr/local/bin:/usr/bin \
		bash -ec "cd; [ ! -d muxq ] || cd muxq; $1" </dev/null >/tmp/output 2>&1
}

# The same. It must succeed, and print a line that matches $2.
works() {
	types "$1" && { [ $# = 1 ] || grep -E -m1 "$2" /tmp/output | sed 's/^/# /'; } && return
	grep -v '^== ' /tmp/output | tail -n 200 | sed 's/^/# /'
	return 1
}

# The running kernel is not this system's, so have DKMS take Debian's for it.
pretend_to_run_debians_kernel() {
	cat >/usr/local/bin/uname <<-END
		#!/bin/sh
		[ "\$*" != -r ] || exec echo $1
		exec /usr/bin/uname "\$@"
	END
	chmod +x /usr/local/bin/uname
}

# Nothing has been installed yet.
another_distribution_is_told() (
	mv /etc/os-release /etc/os-release.real
	trap 'mv /etc/os-release.real /etc/os-release' EXIT
	printf 'ID=other\nVERSION_ID=1\n' >/etc/os-release
	! types 'make demo' && grep -q 'needs Debian 12 or 13, not other 1' /tmp/output &&
		grep -q 'lacks: .*infiniband/verbs.h' /tmp/output && ! command -v gcc
)

install_names_what_it_lacks() {
	! types 'sudo make install' && ! grep -q 'CC\|INSTALL' /tmp/output &&
		advice=$(sed -n 's/^Run: //p' /tmp/output) && echo "# $advice" &&
		[[ $advice = *dkms*linux-headers-* ]]
}

useradd --create-home user
echo 'user ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/user
types 'git clone --bare /srv/muxq.bundle origin.git'

check "git clone" works 'git clone "file://$HOME/origin.git" muxq'
check "another distribution is told what it needs" another_distribution_is_told
check "make demo" works 'make demo' 'an epoll for each thread .* times muxq'
check "make test" works 'make test' '^[0-9]+ passed, 0 failed'

release=$(apt-cache depends linux-headers-amd64 | sed -n 's/.*Depends: linux-headers-//p')
pretend_to_run_debians_kernel "$release"
check "make install names what it lacks" install_names_what_it_lacks
check "and works once that is there" works \
	"${advice:-false} -y --no-install-recommends; make installable; sudo make install"
check "DKMS has built both modules" works "sudo modinfo -k $release -n muxq muxq_rdma" muxq_rdma
check "the README's example answers" works \
	'sudo apt install -y pkgconf; MUXQ_BACKEND=epoll selftests/install/readme-example README.md'
finish
