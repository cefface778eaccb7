// SPDX-License-Identifier: MIT
/* Drawing a frame on a terminal, and the keys that choose what of it is shown. */
#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <wchar.h>

#include "top_screen.h"

#define OVERVIEW NR_TABLES
/* The summary, a blank line and the line of keys. */
#define FIXED_LINES (SUMMARY_LINES + 2)
/* A resize that comes just before curses waits does not end the wait. */
#define LONGEST_WAIT_MS 500

static const char *const view_names[] = {
	[QUEUES] = "queues", [SELECTORS] = "selectors", [WORKERS] = "workers",
	[GROUPS] = "groups", [GANGS] = "gangs",		[OVERVIEW] = "all",
};

static unsigned int view = OVERVIEW;
static int scrolled;

bool screen_open(void)
{
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO) ||
	    !newterm(NULL, stdout, stdin))
		return false;
	if (!tigetstr("cup")) {
		endwin();
		return false;
	}
	before_message = screen_close;
	cbreak();
	noecho();
	keypad(stdscr, true);
	curs_set(0);
	return true;
}

void screen_close(void)
{
	before_message = NULL;
	endwin();
}

/* Cuts off what does not fit, where curses would go on in the next line. */
static void draw_text(int y, int x, const char *text, attr_t style)
{
	size_t length = mbstowcs(NULL, text, 0);
	wchar_t *wide;
	int fits = 0;

	if (length == (size_t)-1 || y >= LINES)
		return;
	wide = allocated(calloc(length + 1, sizeof(*wide)));
	mbstowcs(wide, text, length);
	for (int end = x; wide[fits] && (end += wcwidth(wide[fits])) <= COLS;)
		fits++;
	attrset(style);
	if (fits)
		mvaddnwstr(y, x, wide, fits);
	attrset(A_NORMAL);
	free(wide);
}

static int rows_of(const struct grid *grid)
{
	return grid->count - 1;
}

static void draw_row(int y, const struct grid *grid, int row)
{
	char *line = grid_line(grid, row);

	if (!row)
		mvhline(y, 0, ' ' | A_REVERSE, COLS);
	draw_text(y, 0, line, row ? A_NORMAL : A_REVERSE);
	free(line);
}

/* Draws the titles, and @rows rows after the first @skip. Returns the next line. */
static int draw_table(int y, const struct grid *grid, int skip, int rows)
{
	draw_row(y++, grid, 0);
	for (int row = 1; row <= rows; row++)
		draw_row(y++, grid, skip + row);
	return y;
}

/* Deals out the lines round-robin, so that a long table cannot crowd out the others. */
static void share_lines(const struct frame *frame, int lines, int *rows)
{
	for (bool dealt = true; dealt;) {
		dealt = false;
		for (enum table table = 0; table < NR_TABLES; table++) {
			/* The first row brings the titles, and a gap after it. */
			int cost = rows[table] ? 1 : 3;

			if (rows[table] == rows_of(&frame->tables[table]) ||
			    cost > lines)
				continue;
			rows[table]++;
			lines -= cost;
			dealt = true;
		}
	}
}

/* These two return how many rows they left out. */
static int draw_overview(const struct frame *frame)
{
	int rows[NR_TABLES] = {}, y = SUMMARY_LINES + 1, left_out = 0;

	/* The last table needs no gap. */
	share_lines(frame, LINES - FIXED_LINES + 1, rows);
	for (enum table table = 0; table < NR_TABLES; table++) {
		if (rows[table])
			y = draw_table(y, &frame->tables[table], 0,
				       rows[table]) +
			    1;
		left_out += rows_of(&frame->tables[table]) - rows[table];
	}
	return left_out;
}

static int page_rows(void)
{
	int rows = LINES - FIXED_LINES - 1;

	return rows > 0 ? rows : 0;
}

static int draw_one(const struct grid *grid)
{
	int rows = rows_of(grid) < page_rows() ? rows_of(grid) : page_rows();
	int left_out = rows_of(grid) - rows;

	if (scrolled > left_out)
		scrolled = left_out;
	if (scrolled < 0)
		scrolled = 0;
	draw_table(SUMMARY_LINES + 1, grid, scrolled, rows);
	return left_out - scrolled;
}

static void draw_keys(int more)
{
	int y = LINES - 1, x = 0;
	char text[32];

	move(y, 0);
	clrtoeol();
	for (unsigned int key = 0; key <= NR_TABLES; key++) {
		unsigned int its = key ? key - 1 : OVERVIEW;
		int width = snprintf(text, sizeof(text), "%u %s", key,
				     view_names[its]);

		draw_text(y, x, text, its == view ? A_REVERSE : A_NORMAL);
		x += width + 2;
	}
	snprintf(text, sizeof(text), more ? "q quit  +%d rows" : "q quit",
		 more);
	draw_text(y, x, text, A_NORMAL);
}

void screen_draw(const struct frame *frame)
{
	erase();
	for (int y = 0; y < SUMMARY_LINES; y++)
		draw_text(y, 0, frame->summary[y], y ? A_NORMAL : A_BOLD);
	draw_keys(view == OVERVIEW ? draw_overview(frame) :
				     draw_one(&frame->tables[view]));
	refresh();
}

bool screen_wait(int timeout_ms)
{
	int key;

	timeout(timeout_ms < LONGEST_WAIT_MS ? timeout_ms : LONGEST_WAIT_MS);
	key = getch();
	switch (key) {
	case ERR:
		/* After a hang-up, every call fails at once. */
		return isatty(STDIN_FILENO);
	case 'q':
	case 'Q':
		return false;
	case '0' ... '0' + NR_TABLES:
		view = key == '0' ? OVERVIEW : key - '1';
		scrolled = 0;
		break;
	case KEY_UP:
	case KEY_DOWN:
		scrolled += key == KEY_UP ? -1 : 1;
		break;
	case KEY_PPAGE:
	case KEY_NPAGE:
		scrolled += key == KEY_PPAGE ? -page_rows() : page_rows();
		break;
	case KEY_HOME:
		scrolled = 0;
		break;
	}
	return true;
}
