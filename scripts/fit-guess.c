// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * usage: fit-guess SERVERS.csv >user/guess/coefficients.c
 *
 * Fits kwatt guess to measured servers, by ridge regression on the absolute error, and says on standard
 * error how it does on CPU models that were held out. docs/reference/guessing.md says where the table comes from.
 */

#include <math.h>

#include "fit/cholesky.h"
#include "guess/server.h"
#include "trace/csv.h"
#include "trace/trace.h"

constexpr int FOLDS = 10;
constexpr int REWEIGHTINGS = 20;
constexpr double SMALL_ERROR = 0.05;
constexpr double RIDGE = 2;
constexpr double GENERATION_RIDGE = 40;
constexpr int TENTHS = 11;

struct result {
	struct server server;
	double watts[TENTHS];	/* NaN where it was not measured */
	guint model;		/* the same for each spelling of a CPU */
	double weight;
};

static double target_of(const struct result *r, int load)
{
	double watts = r->watts[(int)server_loads_pct[load] / 10];

	return load % (SERVER_LOADS - 1) ? (watts - r->watts[0]) / (r->watts[TENTHS - 1] - r->watts[0]) : log(watts);
}

static void fit_load(const struct result *results, guint count, int held_out, int load, double *coefficients)
{
	for (int round = 0; round < REWEIGHTINGS; round++) {
		double normal[SERVER_TRAITS][SERVER_TRAITS] = {}, sums[SERVER_TRAITS] = {}, x[SERVER_TRAITS];

		for (const struct result *r = results; r < results + count; r++) {
			double y = target_of(r, load), miss = y;

			if (isnan(y) || (int)(r->model % FOLDS) == held_out)
				continue;
			server_traits(&r->server, x);
			for (int i = 0; round && i < SERVER_TRAITS; i++)
				miss -= coefficients[i] * x[i];
			/* In logarithms, a relative error is larger over the measurement than under it. */
			double weight = r->weight * (round ? exp(load % (SERVER_LOADS - 1) ? 0 : -miss) / fmax(fabs(miss), SMALL_ERROR) : 1);
			for (int i = 0; i < SERVER_TRAITS; i++) {
				sums[i] += weight * x[i] * y;
				for (int j = 0; x[i] && j < SERVER_TRAITS; j++)
					normal[i][j] += weight * x[i] * x[j];
			}
		}
		for (int i = 1; i < SERVER_TRAITS; i++)
			normal[i][i] += i < SERVER_PLAIN_TRAITS ? RIDGE : GENERATION_RIDGE;
		if (!cholesky_solve(normal[0], SERVER_TRAITS, sums))
			g_error("too few servers");
		memcpy(coefficients, sums, sizeof(sums));
	}
}

static void fit_all(const struct result *results, guint count, int held_out, struct server_fit *fit)
{
	for (int load = 0; load < SERVER_LOADS; load++)
		fit_load(results, count, held_out, load, fit->coefficients[load]);
}

/* The mean over the loads that were measured. */
static double error_pct(const struct result *r, const struct server_fit *fit)
{
	double watts[SERVER_LOADS], sum = 0, count = 0;

	server_watts(&r->server, fit, watts);
	for (int tenth = 0, to = 1; tenth < TENTHS; tenth++) {
		to += 10 * tenth > server_loads_pct[to];
		double along = (10 * tenth - server_loads_pct[to - 1]) / (server_loads_pct[to] - server_loads_pct[to - 1]);

		sum += fmax(fabs((watts[to - 1] + along * (watts[to] - watts[to - 1])) / r->watts[tenth] - 1), 0);
		count += !isnan(r->watts[tenth]);
	}
	return 100 * sum / count;
}

static void print_fit(const struct result *results, guint count, const char *title)
{
	g_autofree double *errors = g_new(double, count);
	struct server_fit fit;
	double mean = 0;

	for (int fold = 0; fold < FOLDS; fold++) {
		fit_all(results, count, fold, &fit);
		for (guint i = 0; i < count; i++) {
			if ((int)(results[i].model % FOLDS) == fold)
				mean += (errors[i] = error_pct(&results[i], &fit)) / count;
		}
	}
	qsort(errors, count, sizeof(*errors), compare_doubles);
	fit.band_pct = ceil(errors[count * 4 / 5]);
	fprintf(stderr, "%s: mean error %.1f%% on %u servers, and four in five within %.0f%%\n", title, mean, count, fit.band_pct);
	fit_all(results, count, -1, &fit);
	printf("\t/* %s */\n\t{ %.0f, {\n", title, fit.band_pct);
	for (int load = 0; load < SERVER_LOADS; load++) {
		for (int i = 0; i < SERVER_TRAITS; i++)
			printf("%s%.4f", !i ? "\t\t{ " : i % 12 ? ", " : ",\n\t\t  ", fit.coefficients[load][i]);
		puts(" },");
	}
	puts("\t} },");
}

/* A model is a generation and the first number of three or more digits in a name. */
static guint model_of(const char *name, const struct processor *processor)
{
	g_auto(GStrv) parts = g_regex_split_simple("(\\d{3,})", name, 0, 0);
	g_autofree char *key = g_strconcat(processor->generation->name, parts[1], nullptr);

	return g_str_hash(key);
}

static struct result parse_result(const char *line)
{
	struct text rest = { line, line + strlen(line) };
	g_autofree char *name = csv_cell_string(csv_cut_cell(&rest, ','));
	struct result r = { .server.processor = processor_parse(name) };
	double year, *facts[] = { &year, &r.server.chips, &r.server.cores, &r.server.threads, &r.server.mhz, &r.server.memory_gb };

	for (size_t i = 0; i < G_N_ELEMENTS(facts) + TENTHS; i++)
		csv_cut_number(&rest, ',', i < G_N_ELEMENTS(facts) ? facts[i] : &r.watts[i - G_N_ELEMENTS(facts)]);
	if (!r.server.processor.generation)
		g_error("no generation for '%s'", name);
	r.model = model_of(name, &r.server.processor);
	return r;
}

int main(int argc, char **argv)
{
	g_autoptr(GArray) table = g_array_new(false, false, sizeof(struct result));
	g_autofree char *text = nullptr;

	if (argc != 2 || !g_file_get_contents(argv[1], &text, nullptr, nullptr) ||
	    !g_str_has_prefix(text, "cpu,year,chips,cores,threads,mhz,memory_gb,watts_0,watts_10,")) {
		fputs("usage: fit-guess SERVERS.csv, with cpu,year,chips,cores,threads,mhz,memory_gb,watts_0,watts_10,...\n", stderr);
		return 2;
	}
	g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", -1);
	for (char **line = lines + 1; *line; line++)
		g_array_append_vals(table, (struct result[]){ parse_result(*line) }, 1);

	/* Sponsors submit their best CPU dozens of times. A model weighs the root of its count in all. */
	struct result *results = (struct result *)table->data;
	for (guint i = 0; i < table->len; i++) {
		for (guint j = 0; j < table->len; j++)
			results[i].weight += results[j].model == results[i].model;
		results[i].weight = 1 / sqrt(results[i].weight);
	}
	g_autofree struct result *nameless = g_memdup2(results, table->len * sizeof(*results));
	for (guint i = 0; i < table->len; i++)
		nameless[i].server.processor.generation = nullptr;

	puts("// SPDX-" "License-Identifier: GPL-2.0-or-later\n"
	     "/* Written by fit-guess, from results of SPECpower_ssj2008. docs/reference/guessing.md has the credits. */\n\n"
	     "#include \"guess/server.h\"\n\nconst struct server_fit server_fits[2] = {");
	print_fit(nameless, table->len, "An unknown CPU");
	print_fit(results, table->len, "A known generation");
	puts("};");
}
