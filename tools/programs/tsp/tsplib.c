// SPDX-License-Identifier: MIT
/* Symmetric problems in the format of TSPLIB (G. Reinelt, 1991). */
#include <math.h>
#include <string.h>

#include "text.h"
#include "tsp.h"

struct problem problem;

#define MIN_CITIES 3

struct point {
	double x, y;
};

static double euclidean(struct point a, struct point b)
{
	return sqrt((a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y));
}

static double euc_2d(struct point a, struct point b)
{
	return floor(euclidean(a, b) + 0.5);
}

static double ceil_2d(struct point a, struct point b)
{
	return ceil(euclidean(a, b));
}

static double att(struct point a, struct point b)
{
	double dx = a.x - b.x, dy = a.y - b.y;

	return ceil(sqrt((dx * dx + dy * dy) / 10));
}

/* From DDD.MM. The published optima depend on this short value of pi. */
static double radians(double angle)
{
	double degrees = trunc(angle);

	return 3.141592 * (degrees + 5 * (angle - degrees) / 3) / 180;
}

static double geo(struct point a, struct point b)
{
	double q1 = cos(radians(a.y) - radians(b.y));
	double q2 = cos(radians(a.x) - radians(b.x));
	double q3 = cos(radians(a.x) + radians(b.x));
	double cosine = ((1 + q1) * q2 - (1 - q1) * q3) / 2;

	return floor(6378.388 * acos(fmax(-1, fmin(cosine, 1))) + 1);
}

static const struct metric {
	const char *name;
	double (*distance)(struct point a, struct point b);
} metrics[] = {
	{ "EXPLICIT", NULL }, { "EUC_2D", euc_2d }, { "CEIL_2D", ceil_2d },
	{ "GEO", geo },	      { "ATT", att },	    {},
};

/* Which cells of each row are given. A column is the row of the other half. */
static const struct format {
	const char *name;
	bool left, diagonal, right;
} formats[] = {
	{ "FULL_MATRIX", true, true, true },
	{ "UPPER_ROW", false, false, true },
	{ "LOWER_COL", false, false, true },
	{ "LOWER_ROW", true, false, false },
	{ "UPPER_COL", true, false, false },
	{ "UPPER_DIAG_ROW", false, true, true },
	{ "LOWER_DIAG_COL", false, true, true },
	{ "LOWER_DIAG_ROW", true, true, false },
	{ "UPPER_DIAG_COL", true, true, false },
	{},
};

static const struct metric *metric;
static const struct format *format;
static struct point points[MAX_CITIES];
static bool has_points, has_weights;

static const char *value_of(const char *key)
{
	if (!text_line_goes_on())
		text_fail("%s has no value", key);
	return text_word();
}

static void read_type(void)
{
	const char *type = value_of("TYPE");

	if (strcmp(type, "TSP"))
		text_fail("TYPE is %s, and only TSP can be solved", type);
	/* Some of TSPLIB's own files name their author here. */
	text_skip_line();
}

static void read_dimension(void)
{
	double cities;

	if (problem.cities)
		text_fail("DIMENSION is given twice");
	if (!text_line_goes_on())
		text_fail("DIMENSION has no value");
	cities = text_number();
	if (cities < MIN_CITIES || cities > MAX_CITIES ||
	    cities != floor(cities))
		text_fail("DIMENSION is %g, and must be from %d to %d", cities,
			  MIN_CITIES, MAX_CITIES);
	problem.cities = cities;
}

static void read_metric(void)
{
	const char *name = value_of("EDGE_WEIGHT_TYPE");

	for (metric = metrics; metric->name; metric++)
		if (!strcmp(name, metric->name))
			return;
	text_fail(
		"EDGE_WEIGHT_TYPE %s is none of EXPLICIT, EUC_2D, CEIL_2D, GEO and ATT",
		name);
}

static void read_format(void)
{
	const char *name = value_of("EDGE_WEIGHT_FORMAT");

	if (!strcmp(name, "FUNCTION"))
		return;
	for (format = formats; format->name; format++)
		if (!strcmp(name, format->name))
			return;
	text_fail("EDGE_WEIGHT_FORMAT %s is unknown", name);
}

static void begin_section(const char *name, bool *seen)
{
	if (!problem.cities)
		text_fail("DIMENSION must come before %s", name);
	if (*seen)
		text_fail("%s is given twice", name);
	*seen = true;
}

static void end_section(const char *name)
{
	if (text_has_number())
		text_fail(
			"%s goes on with '%s', past the %d cities of DIMENSION",
			name, text_word(), problem.cities);
}

static double read_coordinate(void)
{
	if (!text_line_goes_on())
		text_fail("a city needs a number and two coordinates");
	return text_number();
}

static void read_point(bool *seen)
{
	double number = text_number();
	int city;

	if (number < 1 || number > problem.cities || number != floor(number))
		text_fail("city %g is not numbered from 1 to %d", number,
			  problem.cities);
	city = number - 1;
	if (seen[city])
		text_fail("city %d is given twice", city + 1);
	seen[city] = true;
	points[city].x = read_coordinate();
	points[city].y = read_coordinate();
	if (text_line_goes_on())
		text_fail("city %d has more than two coordinates", city + 1);
}

static void read_points(void)
{
	bool seen[MAX_CITIES] = {};
	int i;

	begin_section("NODE_COORD_SECTION", &has_points);
	for (i = 0; i < problem.cities; i++) {
		if (!text_has_number())
			text_fail(
				"NODE_COORD_SECTION ends after %d of %d cities",
				i, problem.cities);
		read_point(seen);
	}
	end_section("NODE_COORD_SECTION");
}

static void set_weight(int a, int b, double weight)
{
	if (!(weight >= 0 && weight <= MAX_WEIGHT) || weight != floor(weight))
		text_fail(
			"the weight from city %d to %d is %.12g, not a whole number from 0 to %d",
			a + 1, b + 1, weight, MAX_WEIGHT);
	problem.weight[a][b] = weight;
	problem.weight[b][a] = weight;
}

static void read_weight(int a, int b)
{
	double weight;

	if (!text_has_number())
		text_fail(
			"EDGE_WEIGHT_SECTION ends too soon for %d cities as %s",
			problem.cities, format->name);
	weight = text_number();
	if (b < a && format->right && weight != problem.weight[a][b])
		text_fail(
			"the matrix is not symmetric: city %d to %d is %.12g, and back is %d",
			a + 1, b + 1, weight, problem.weight[a][b]);
	/* Files have 0 on the diagonal, or some huge number. */
	if (a != b)
		set_weight(a, b, weight);
}

static void read_weights(void)
{
	int a, b;

	begin_section("EDGE_WEIGHT_SECTION", &has_weights);
	if (!format)
		text_fail(
			"EDGE_WEIGHT_FORMAT must name a matrix before EDGE_WEIGHT_SECTION");
	for (a = 0; a < problem.cities; a++)
		for (b = 0; b < problem.cities; b++)
			if ((b < a && format->left) ||
			    (b > a && format->right) ||
			    (b == a && format->diagonal))
				read_weight(a, b);
	end_section("EDGE_WEIGHT_SECTION");
}

static void skip_section(void)
{
	while (text_has_number())
		text_word();
}

static void refuse_edges(void)
{
	text_fail("fixed edges and lists of edges are not supported");
}

static const struct keyword {
	const char *name;
	void (*read)(void);
} keywords[] = {
	{ "NAME", text_skip_line },
	{ "COMMENT", text_skip_line },
	{ "TYPE", read_type },
	{ "DIMENSION", read_dimension },
	{ "EDGE_WEIGHT_TYPE", read_metric },
	{ "EDGE_WEIGHT_FORMAT", read_format },
	{ "NODE_COORD_TYPE", text_skip_line },
	{ "DISPLAY_DATA_TYPE", text_skip_line },
	{ "NODE_COORD_SECTION", read_points },
	{ "EDGE_WEIGHT_SECTION", read_weights },
	{ "DISPLAY_DATA_SECTION", skip_section },
	{ "TOUR_SECTION", skip_section },
	{ "FIXED_EDGES_SECTION", refuse_edges },
	{ "EDGE_DATA_FORMAT", refuse_edges },
	{ "EDGE_DATA_SECTION", refuse_edges },
	{},
};

static void read_entry(const char *word)
{
	const struct keyword *keyword = keywords;

	while (keyword->name && strcmp(word, keyword->name))
		keyword++;
	if (keyword->name)
		keyword->read();
	else if (*word == '#')
		text_skip_line();
	else
		text_fail("'%s' is not a TSPLIB keyword", word);
}

static void compute_weights(void)
{
	int a, b;

	if (!has_points)
		text_fail("there is no NODE_COORD_SECTION");
	if (has_weights)
		text_fail(
			"EDGE_WEIGHT_SECTION needs the EDGE_WEIGHT_TYPE EXPLICIT");
	for (a = 0; a < problem.cities; a++)
		for (b = 0; b < a; b++)
			set_weight(a, b,
				   metric->distance(points[a], points[b]));
}

void tsplib_read(const char *path)
{
	const char *word;

	text_open(path);
	while (*(word = text_word()) && strcmp(word, "EOF"))
		read_entry(word);

	if (!problem.cities)
		text_fail("there is no DIMENSION");
	if (!metric)
		text_fail("there is no EDGE_WEIGHT_TYPE");
	if (metric->distance)
		compute_weights();
	else if (!has_weights)
		text_fail("there is no EDGE_WEIGHT_SECTION");
	text_close();
}
