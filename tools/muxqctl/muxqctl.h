/* SPDX-License-Identifier: MIT */
/* What the subcommands share. A helper that fails says why, and exits. */
#ifndef MUXQCTL_H
#define MUXQCTL_H

#include <dirent.h>
#include <getopt.h>
#include <member.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>

#define ARRAY_SIZE(a) (sizeof(a) / sizeof((a)[0]))
#define PRINTF(n) __attribute__((format(printf, n, n + 1)))
#define NORETURN __attribute__((noreturn))

struct command {
	const char *name;
	const char *summary;
	const char *help;
	/* argv[0] is the subcommand. Returns the exit status. */
	int (*run)(int argc, char **argv);
};

extern const struct command apply_command, doctor_command, follow_command,
	gang_command, group_command, run_command, sources_command,
	stats_command, top_command;

/* errors.c: messages may quote anything, and cannot steer the terminal. */
/* The status of die(): 1, unless a subcommand needs another. */
extern int failure_status;
/* NULL until one is chosen. */
extern const struct command *current_command;
/* Such as "FILE:LINE". While it is set, mistakes are not the command line's. */
extern const char *error_place;
/* If set, die() and usage_error() jump here, so that the next mistake is found too. */
extern jmp_buf *after_mistake;
/* If set, it is called before a message, to give the terminal back. */
extern void (*before_message)(void);

void say(const char *format, ...) PRINTF(1);
void die(const char *format, ...) PRINTF(1) NORETURN;
void usage_error(const char *format, ...) PRINTF(1) NORETURN;
/* These return allocated strings. */
char *printable(const char *text);
char *format_text(const char *format, ...) PRINTF(1);
char *vformat_text(const char *format, va_list args);
/* Returns @result, unless it is the NULL of an allocation that failed. */
void *allocated(void *result);
/* Returns @array, with room for one more than its @count elements of @size. */
void *make_room(void *array, size_t count, size_t size);

/* args.c */
#define HELP_OPTION                            \
	{                                      \
		"help", no_argument, NULL, 'h' \
	}
/* getopt_long() that deals with --help and mistakes. @in_order stops at an operand. */
int next_option(int argc, char **argv, const struct option *options,
		bool in_order);
/* Reads decimal digits at *@text and steps over them, unless they exceed @max. */
bool scan_number(const char **text, uint64_t max, uint64_t *value);
bool parse_number(const char *text, uint64_t max, uint64_t *value);
/* @kind is "group" or "gang". */
void check_name(const char *kind, const char *name);
/* Milliseconds such as "2.5", as microseconds. */
uint32_t parse_ms(const char *what, const char *text, uint32_t min_us,
		  uint32_t max_us);
uid_t parse_user(const char *text);
/* Allocated. The number, for a user with no name. */
char *user_name(uid_t uid);

/* cpus.c */
#define PRESENT_CPUS "/sys/devices/system/cpu/present"

struct cpus {
	cpu_set_t set[MUXQ_MAX_CPUS / CPU_SETSIZE];
};

/* A list such as "0-3,8". An empty one has no CPUs. */
bool cpus_parse(const char *list, struct cpus *cpus);
int cpus_count(const struct cpus *cpus);
bool cpus_has(const struct cpus *cpus, int cpu);
bool cpus_overlap(const struct cpus *a, const struct cpus *b);
/* Allocated, and empty if there are none. */
char *cpus_text(const struct cpus *cpus);
/* Ends the program if one of them does not exist. */
void cpus_check_present(const struct cpus *cpus);

/* module.c */
#define DEVICE "/dev/muxq"
#define SYSFS "/sys/kernel/muxq"
#define NO_MODULE "the muxq module is not loaded"
#define NOT_ADMINISTRATOR \
	"only an administrator (CAP_SYS_ADMIN) may make that change"

bool module_is_loaded(void);
void need_module(void);
/* The file's one line, allocated, or NULL if there is no such file. */
char *read_line(const char *format, ...) PRINTF(1);
/* Returns false if there is no such file. */
bool read_number(uint64_t *value, const char *format, ...) PRINTF(2);
/* A figure of a group, unless the group does not exist. */
bool group_number(const char *group, const char *file, uint64_t *value);
/* Of a directory such as "groups": sorted, and ending with NULL. */
char **names_in(const char *dir);
void free_names(char **names);
int open_device(void);
/* The same, for one who is about to change a setting. */
int open_to_configure(void);
/* A MUXQ_IOC_SET_*. Returns 0 or an errno other than EPERM. */
int configure(unsigned long command, const void *config);
/* The managed CPUs. Returns their list for messages. */
const char *managed_cpus(struct cpus *cpus);
/* The cores that all groups but @except, which may be NULL, are entitled to. */
unsigned int entitled_cores(const char *except);

/* process.c: what processes have of the module. They may end at any moment. */
struct process {
	pid_t pid;
	uid_t uid;
	char *dir; /* in /proc, of a thread that is alive */
	char *name; /* printable */
	/* What it has mapped: its queues, and anything of the module's. */
	unsigned int queues, mappings;
};

/* A short file without its last newline, allocated; NULL on any failure. */
char *read_text(const char *format, ...) PRINTF(1);
/* The next entry that is a number, or -1. @dir may be NULL. */
int next_number(DIR *dir);
/* Visits the processes that we may trace, or only @pid if that is not 0. */
void each_process(pid_t pid,
		  void (*visit)(const struct process *process, void *arg),
		  void *arg);
/* Visits its fds that are the module's, until @visit returns false. */
void each_module_fd(const struct process *process,
		    bool (*visit)(int fd, void *arg), void *arg);

/* group_list.c */
void group_list(void);

/* grid.c: text in columns. A row is its cells, with tabs between them. */
#define GRID_COLUMNS 12

struct grid {
	const char *align; /* for each column, '<' or '>' */
	int gap, widths[GRID_COLUMNS];
	struct grid_row {
		char *cells;
		double rank;
		size_t order;
	} * rows; /* the first has the titles */
	size_t count;
};

struct grid grid_start(const char *titles, const char *align, int gap);
void grid_add(struct grid *grid, double rank, const char *format, ...)
	PRINTF(3);
/* The highest rank first. Equal ones keep their order. */
void grid_sort(struct grid *grid);
/* Allocated. */
char *grid_line(const struct grid *grid, size_t row);
void grid_print(const struct grid *grid);
void grid_free(struct grid *grid);

/* table.c */
struct column {
	const char *title, *file;
	enum {
		NAME,
		USER,
		COUNT,
		SECONDS,
		TEXT
	} format;
};

/* The columns end with one that has no title. */
void print_table(const char *dir, const struct column *columns);

/* gang.c */
#define GANG_FILE SYSFS "/gangs/%s/%s"

/* Each is NULL unless it was given. */
struct gang_options {
	const char *name, *slot, *slots, *cpus, *owner;
};

struct gang {
	struct muxq_gang_config config;
	struct cpus cpus;
};

/* The options, and for the rest what the gang has now or the defaults. */
void gang_describe(const struct gang_options *options, struct gang *gang);
void gang_set(const struct gang *gang);

/* gang_join.c */
/* Returns whether it was --gang, --slot, --slots or --cpus: G, s, S or C. */
bool gang_take_option(struct gang_options *options, int option);
void check_group_or_gang(const char *group, const struct gang_options *gang);
/* Ends the program if this machine is not set up as the options say. */
void gang_check(const struct gang_options *options);
/* Warns if the clock is not synchronised, unless it has done so last time. */
void gang_check_clock(const char *gang);
/* An administrator gets a transient gang if there is none. */
void gang_follow(const struct gang_options *options, const char *path,
		 unsigned int flags);

/* gang_list.c */
void gang_list(void);

/* cgroup.c */
#define CGROUPS "/sys/fs/cgroup"

/* Makes one below ours, and returns its path. The next two are about that one. */
const char *cgroup_create(void);
void cgroup_enter(void);
void cgroup_remove(void);
/* MUXQ_IOC_FOLLOW, with "" for a name that is not given. Returns 0 or an errno. */
int cgroup_follow(const char *path, const char *group, const char *gang,
		  unsigned int flags);
/* Explains that errno. @kind is "group" or "gang". */
void cgroup_refused(const char *path, const char *kind, const char *name,
		    int err) NORETURN;

/* launcher.c */
/* Returns in a child, and then ends as that child does. */
void launch_in_gang(const struct gang_options *options);

#endif /* MUXQCTL_H */
