// SPDX-License-Identifier: MIT
/* Why the device cannot be opened, although the module is loaded. */
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "args.h"
#include "doctor_checks.h"
#include "doctor_report.h"
#include "module.h"
#include "process.h"

#define PASS_IT_IN "Fix: Start the container with '--device " DEVICE "'."
#define ALLOW_IT "DeviceAllow=" DEVICE

/* The module's number, which can change each time it is loaded. 0 without sysfs. */
static dev_t device_number(void)
{
	char *text = read_text("/sys/class/misc/muxq/dev");
	unsigned int high, low;
	bool known = text && sscanf(text, "%u:%u", &high, &low) == 2;

	free(text);
	return known ? makedev(high, low) : 0;
}

static void explain_missing(void)
{
	report("device", PROBLEM, DEVICE " is missing");
	if (in_container()) {
		detail("Cause: This is a container, and the device was not passed in.");
		detail(PASS_IT_IN);
		return;
	}
	detail("Cause: This /dev is not the kernel's, as in a container, a chroot or a service with PrivateDevices=.");
	detail(PASS_IT_IN);
	detail("     Give a service BindPaths=" DEVICE " and " ALLOW_IT
	       ". Bind-mount it into a chroot.");
}

static bool is_listed_in(const struct group *group, const char *user)
{
	for (char **member = group->gr_mem; *member; member++)
		if (!strcmp(*member, user))
			return true;
	return false;
}

static void explain_mode(const struct stat *device)
{
	const struct group *group = getgrgid(device->st_gid);
	char *you = user_name(geteuid()), *owner = user_name(device->st_uid);
	char *name = group ? printable(group->gr_name) :
			     format_text("%u", device->st_gid);

	detail("Cause: It is %s:%s with mode %04o, and you are %s.", owner,
	       name, device->st_mode & ALLPERMS, you);
	if (!device->st_gid || (device->st_mode & 0060) != 0060) {
		detail("Fix: As root, run 'chgrp GROUP " DEVICE
		       "' and 'chmod 660 " DEVICE "', with a group of yours.");
		detail("     To keep that, put KERNEL==\"muxq*\", GROUP=\"GROUP\", MODE=\"0660\" in a file of /etc/udev/rules.d.");
	} else if (in_container()) {
		detail("Fix: Start the container with '--group-add %u'.",
		       device->st_gid);
	} else if (group && is_listed_in(group, you)) {
		detail("Fix: Log in again, or restart the service: this process began before you joined %s.",
		       name);
	} else {
		detail("Fix: As root, run 'usermod -aG %s %s', and log in again.",
		       name, you);
		detail("     Give a service SupplementaryGroups=%s.", name);
	}
	free(name);
	free(owner);
	free(you);
}

static bool mode_allows(const struct stat *device)
{
	mode_t needed = 0006;

	if (geteuid() == device->st_uid)
		needed = 0600;
	else if (group_member(device->st_gid) || getegid() == device->st_gid)
		needed = 0060;
	return (device->st_mode & needed) == needed;
}

static void explain_refusal(const struct stat *device, int err)
{
	struct statvfs mount;

	report("device", PROBLEM, "cannot open " DEVICE ": %s", strerror(err));
	if (err == EPERM) {
		detail("Cause: A device cgroup forbids it.");
		detail(PASS_IT_IN " A bind mount is not enough.");
		detail("     Give a service " ALLOW_IT ".");
	} else if (err != EACCES) {
		detail("Fix: See 'dmesg', and try again.");
	} else if (!statvfs(DEVICE, &mount) && mount.f_flag & ST_NODEV) {
		detail("Cause: Its file system is mounted with nodev.");
		detail("Fix: Mount it without, or bind-mount the host's " DEVICE
		       " here.");
	} else if (mode_allows(device)) {
		detail("Cause: Its mode allows you, so an ACL or a security module such as AppArmor or SELinux does not.");
		detail("Fix: See 'getfacl " DEVICE
		       "' and the audit log, and allow reading, writing and ioctls.");
	} else {
		explain_mode(device);
	}
}

int check_device(void)
{
	dev_t number = device_number();
	struct stat device;
	int fd;

	if (stat(DEVICE, &device)) {
		explain_missing();
		return -1;
	}
	/* Opening some other device could do anything. */
	if (number && (!S_ISCHR(device.st_mode) || device.st_rdev != number)) {
		report("device", PROBLEM,
		       DEVICE " is not the module's device, %u:%u",
		       major(number), minor(number));
		detail("Cause: It was made by hand, or before the module was last loaded.");
		detail("Fix: Restart the container; or remove the file, and run 'mknod -m 660 " DEVICE
		       " c %u %u'.",
		       major(number), minor(number));
		return -1;
	}
	fd = open(DEVICE, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		explain_refusal(&device, errno);
	else
		report("device", FINE, "you may open " DEVICE);
	return fd;
}
