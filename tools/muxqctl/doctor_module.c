// SPDX-License-Identifier: MIT
/* Why the module is not loaded. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "doctor_checks.h"
#include "doctor_report.h"
#include "module.h"

#define SECURE_BOOT \
	"/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
#define MODINFO(field) SBIN "modinfo -F " field " muxq"

static bool file_has(const char *path, const char *word)
{
	FILE *file = fopen(path, "re");
	bool found = false;
	char *line = NULL;
	size_t size;

	while (file && !found && getline(&line, &size, file) > 0)
		found = strstr(line, word);
	if (file)
		fclose(file);
	free(line);
	return found;
}

static bool secure_boot_is_on(void)
{
	struct {
		char attributes[4], on;
	} variable = {};
	FILE *file = fopen(SECURE_BOOT, "re");
	bool on = file && fread(&variable, sizeof(variable), 1, file) &&
		  variable.on;

	if (file)
		fclose(file);
	return on;
}

/* Why the kernel takes only signed modules, or NULL if it takes any. */
static const char *signature_rule(void)
{
	static const char lockdown[] = "/sys/kernel/security/lockdown";
	bool locked = file_has(lockdown, "[integrity]") ||
		      file_has(lockdown, "[confidentiality]");
	bool enforced =
		file_has("/sys/module/module/parameters/sig_enforce", "Y");

	/* Secure Boot alone is no rule: not every kernel locks itself down under it. */
	if (secure_boot_is_on() &&
	    (locked || enforced || access(lockdown, R_OK)))
		return "Secure Boot is on";
	if (locked)
		return "The kernel is locked down, as under Secure Boot";
	return enforced ? "module.sig_enforce is set" : NULL;
}

/* Returns false if its signature is not what keeps it out. */
static bool explain_signature(const char *path)
{
	char *signer = output_of(MODINFO("signer"));
	const char *rule = signature_rule();
	/* Only root sees the kernel's keys. */
	bool rejected = rule && !(signer && file_has("/proc/keys", signer));

	if (rejected && !signer) {
		detail("Cause: %s, so the kernel rejects unsigned modules, and %s is one.",
		       rule, path);
		detail("Fix: Have DKMS build it again, which signs it, or sign it with the kernel's sign-file.");
		detail("     Enrol the key with 'mokutil --import /var/lib/dkms/mok.pub', and reboot.");
	} else if (rejected) {
		detail("Cause: %s, and the key that signed %s, '%s', %s.", rule,
		       path, signer,
		       geteuid() ? "may not be enrolled; root can tell" :
				   "is not enrolled");
		detail("Fix: As root, run 'mokutil --import /var/lib/dkms/mok.pub', or name your own key.");
		detail("     Then reboot, and choose 'Enroll MOK' at the console.");
	}
	free(signer);
	return rejected;
}

static void explain_absence(void)
{
	struct utsname system;
	const char *rule = signature_rule();
	char *headers;

	uname(&system);
	headers = format_text("/lib/modules/%s/build/Makefile", system.release);
	if (access(headers, F_OK)) {
		detail("Cause: It is not installed for Linux %s, and nor are the headers that building it takes.",
		       system.release);
		detail("Fix: Install linux-headers-%s.", system.release);
		detail("     Then, as root, run 'dkms autoinstall' and 'modprobe muxq'; or 'make' and 'insmod muxq.ko'.");
	} else {
		detail("Cause: It is not installed for Linux %s.",
		       system.release);
		detail("Fix: As root, run 'dkms autoinstall' and 'modprobe muxq'; or 'make' and 'insmod muxq.ko'.");
	}
	detail("     If DKMS fails, make.log under /var/lib/dkms/muxq says why.");
	if (rule)
		detail("     %s, so it must also be signed with a key that 'mokutil --import' has enrolled.",
		       rule);
	free(headers);
}

bool check_module(void)
{
	char *path;

	if (module_is_loaded()) {
		report("module", FINE, "muxq is loaded");
		return true;
	}
	/* libmuxq needs only the device. */
	if (file_has("/proc/misc", " muxq\n")) {
		report("module", NOTE,
		       "muxq is loaded, but " SYSFS " is not there");
		detail("Fix: Mount sysfs on /sys, which the other commands need.");
		return true;
	}

	report("module", PROBLEM, "muxq is not loaded");
	path = output_of(MODINFO("filename"));
	if (!path && in_container()) {
		detail("Cause: This is a container, and its host has not loaded the module.");
		detail("Fix: Run 'muxqctl doctor' on the host, and then pass " DEVICE
		       " in.");
	} else if (file_has("/proc/sys/kernel/modules_disabled", "1")) {
		detail("Cause: kernel.modules_disabled is set, which lasts until the next boot.");
		detail("Fix: Name muxq in a file in /etc/modules-load.d, and reboot.");
	} else if (!path) {
		explain_absence();
	} else if (!explain_signature(path)) {
		detail("Cause: It is installed, as %s, but nothing has loaded it.",
		       path);
		detail("Fix: As root, run 'modprobe muxq'. If that fails, 'dmesg' says why.");
		detail("     To load it at each boot, name it in a file in /etc/modules-load.d.");
	}
	free(path);
	return false;
}
