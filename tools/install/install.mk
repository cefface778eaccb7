# SPDX-License-Identifier: MIT
#
#   make install         both of the next two; "uninstall" undoes each
#   make install-user    the libraries, headers, programs and manual, under PREFIX
#   make install-system  the modules through DKMS, the group, udev and systemd
#   make install-tomcat  the Java library and the connector, in LIBDIR/jni
#   make deb             Debian packages, in build/deb
#   make check-install   a staged install, tried on this machine
#   make check-deb       the packages, under lintian
#   make test-install    both ways to install, and Debian's Tomcat, in guests
#   make check-abi       fails if the ABI has changed other than by additions
#   make test-abi        tries that check on each kind of change
#   make abi-baseline    accepts the ABI as it is now

RELEASE := $(shell sed -n '1s/.*(\(.*\)).*/\1/p' debian/changelog)

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
UDEVDIR ?= $(PREFIX)/lib/udev/rules.d
UNITDIR ?= $(PREFIX)/lib/systemd/system

INSTALLED_PROGRAMS := $(addprefix build/bin/,muxqctl muxq-echo muxq-http muxq-kv \
	muxq-kv-client muxq-pipeline muxq-rpc muxq-timewarp muxq-tsp)

# Passed to the scripts alone: Kbuild has its own use for some of these names.
install_env = $(foreach name,DESTDIR RELEASE PREFIX BINDIR LIBDIR \
	INCLUDEDIR DATADIR UDEVDIR UNITDIR INSTALLED_PROGRAMS,$(name)="$($(name))")

.PHONY: installable install install-user install-system uninstall uninstall-user \
	uninstall-system install-tomcat uninstall-tomcat deb check-install check-deb \
	test-install check-abi test-abi abi-baseline

# What is lacking is named all at once, before anything is built or copied.
needs_installable := programs
needs_install-user := programs user
needs_install-tomcat := tomcat
needs_install := programs user $(if $(DESTDIR),,system)
needed := $(strip $(foreach goal,$(MAKECMDGOALS),$(needs_$(goal))))
ifneq ($(needed),)
ifneq ($(shell CC="$(CC)" CPPFLAGS="$(CPPFLAGS)" tools/install/needs $(needed) && echo ok),ok)
$(error Install those, and try again)
endif
endif

installable: $(LIB) $(VERBS_LIB) $(INSTALLED_PROGRAMS)

install: installable
	$(install_env) tools/install/user install
	$(install_env) tools/install/system install

install-user: installable
install-tomcat: connector
install-user install-system install-tomcat:
	$(install_env) tools/install/$(@:install-%=%) install

uninstall: uninstall-system uninstall-user uninstall-tomcat

uninstall-user uninstall-system uninstall-tomcat:
	$(install_env) tools/install/$(@:uninstall-%=%) uninstall

# Each of these installs the Debian packages that it lacks.

# In a copy, because dpkg-buildpackage cleans its tree and writes beside it.
deb:
	tools/packages build install java deb
	rm -rf build/deb
	mkdir -p build/deb/muxq-$(RELEASE)
	tar -c --exclude-vcs --exclude=./build --exclude='*.ko' . | \
		tar -xC build/deb/muxq-$(RELEASE)
	cd build/deb/muxq-$(RELEASE) && env -u MAKEFLAGS -u MAKELEVEL \
		DEB_BUILD_OPTIONS="noautodbgsym $$DEB_BUILD_OPTIONS" dpkg-buildpackage --no-sign
	rm -r build/deb/muxq-$(RELEASE)

check-install:
	tools/packages build install java
	$(MAKE) $(JOBS) installable connector
	selftests/install/staged.sh

check-deb: deb
	tools/packages lintian
	lintian --tag-display-limit 0 --fail-on error,warning build/deb/*.changes

test-install: check-deb
	tools/packages guest debian-root
	selftests/install/run deb source tomcat

check-abi abi-baseline:
	tools/packages build abi
	$(MAKE) $(JOBS) $(LIB) $(VERBS_LIB)
	tools/abi/check $(if $(filter abi-baseline,$@),--renew)

test-abi: check-abi
	selftests/install/abi.sh
