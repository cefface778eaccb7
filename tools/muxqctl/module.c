// SPDX-License-Identifier: MIT
/* The device, and what sysfs says. A group or a gang may be removed between any two reads. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "args.h"
#include "module.h"

bool module_is_loaded(void)
{
	return !access(SYSFS, F_OK);
}

void need_module(void)
{
	if (!module_is_loaded())
		die(NO_MODULE);
}

int open_device(void)
{
	int device = open(DEVICE, O_RDWR | O_CLOEXEC);

	if (device < 0)
		die("cannot open " DEVICE ": %m");
	return device;
}

int open_to_configure(void)
{
	need_module();
	if (access(DEVICE, W_OK) && errno == EACCES)
		die(NOT_ADMINISTRATOR);
	return open_device();
}

int configure(unsigned long command, const void *config)
{
	int device = open_to_configure();
	int err = ioctl(device, command, config) ? errno : 0;

	if (err == EPERM)
		die(NOT_ADMINISTRATOR);
	close(device);
	return err;
}

static char *vread_line(const char *format, va_list args)
{
	char *path = vformat_text(format, args), *line = NULL;
	FILE *file = fopen(path, "re");
	size_t size = 0;

	if (file && getline(&line, &size, file) >= 0) {
		line[strcspn(line, "\n")] = '\0';
	} else {
		bool empty = file && feof(file);

		if (!empty && errno != ENOENT && errno != ENODEV)
			die("cannot read %s: %m", path);
		free(line);
		line = empty ? format_text("%s", "") : NULL;
	}
	if (file)
		fclose(file);
	free(path);
	return line;
}

char *read_line(const char *format, ...)
{
	va_list args;
	char *line;

	va_start(args, format);
	line = vread_line(format, args);
	va_end(args);
	return line;
}

bool read_number(uint64_t *value, const char *format, ...)
{
	va_list args;
	char *line;

	va_start(args, format);
	line = vread_line(format, args);
	va_end(args);
	if (!line)
		return false;
	if (!parse_number(line, UINT64_MAX, value))
		die("sysfs has '%s' in place of a number", line);
	free(line);
	return true;
}

static int is_name(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

char **names_in(const char *dir)
{
	char *path = format_text(SYSFS "/%s", dir);
	struct dirent **entries;
	int count = scandir(path, &entries, is_name, versionsort);
	char **names = count < 0 ? NULL : calloc(count + 1, sizeof(*names));

	if (!names)
		die("cannot list %s: %m", path);
	for (int i = 0; i < count; i++) {
		names[i] = format_text("%s", entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	free(path);
	return names;
}

void free_names(char **names)
{
	for (char **name = names; *name; name++)
		free(*name);
	free(names);
}
