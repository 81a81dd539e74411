// SPDX-License-Identifier: GPL-2.0-or-later

#include "cmd/guessing.h"
#include "output.h"

constexpr int MOST_CHIPS = 64;
constexpr int MOST_THREADS = 65536;

static struct facts given = { .chassis = CHASSIS_SERVER };
static char *cpu, *output_path, *root;

static const GOptionEntry options[] = {
	{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &output_path, "Write the model", "MODEL" },
	{ "cpu", 0, 0, G_OPTION_ARG_FILENAME, &cpu, "Guess for a physical server with this CPU", "NAME" },
	{ "chips", 0, 0, G_OPTION_ARG_INT, &given.chips, "Its sockets (default 1)", "N" },
	{ "cores", 0, 0, G_OPTION_ARG_INT, &given.cores, "Its cores, in all", "N" },
	{ "threads", 0, 0, G_OPTION_ARG_INT, &given.threads, "Its threads, in all", "N" },
	{ "mhz", 0, 0, G_OPTION_ARG_DOUBLE, &given.mhz, "Its nominal frequency", "N" },
	{ "memory-gb", 0, 0, G_OPTION_ARG_DOUBLE, &given.memory_gb, "Its memory", "N" },
	{ "root", 0, 0, G_OPTION_ARG_FILENAME, &root, "Guess for the machine whose /proc and /sys are copied here", "DIRECTORY" },
	{ "json", 0, 0, G_OPTION_ARG_NONE, &cmd_wants_json, "Print JSON, for scripts", nullptr },
	{}
};

static char *describe(void)
{
	return g_strdup("With no options it is for this machine. 'kwatt load --default' runs that guess.\n");
}

static bool check_given(GError **error)
{
	if (!cpu && (given.chips || given.cores || given.threads || given.mhz || given.memory_gb))
		return fail(error, "--chips, --cores, --threads, --mhz and --memory-gb describe a server, and go with its --cpu");
	if (root && (cpu || !g_file_test(root, G_FILE_TEST_IS_DIR)))
		return fail(error, "--root takes a directory, in place of --cpu");
	if (given.chips < 0 || given.chips > MOST_CHIPS || MIN(given.cores, given.threads) < 0 || MAX(given.cores, given.threads) > MOST_THREADS)
		return fail(error, "a server has from 1 to %d chips, and up to %d cores and threads", MOST_CHIPS, MOST_THREADS);
	if ((given.cores && given.cores < given.chips) || (given.threads && given.threads < MAX(given.cores, given.chips)))
		return fail(error, "--cores and --threads count all chips, so there are no fewer threads than cores, or cores than chips");
	if (given.mhz && !(given.mhz >= 100 && given.mhz <= 10000))
		return fail(error, "--mhz must be from 100 to 10000");
	return (given.memory_gb >= 0 && given.memory_gb <= 1e6) || fail(error, "--memory-gb must be up to a million");
}

static void show(FILE *out, const struct curve *curve)
{
	g_autoptr(GString) text = g_string_new(nullptr);
	json_t *points = json_array();

	for (guint i = 0; i < curve->count; i++) {
		g_string_append_printf(text, "%5g%% %9.4g W\n", curve->load_pct[i], curve->watts[i]);
		json_array_append_new(points, json_pack("{s:o s:o}", "load_pct", json_number(curve->load_pct[i]), "watts", json_figure(curve->watts[i])));
	}
	g_autofree char *json = json_to_text(json_pack("{s:s s:o s:o}", "origin", curve->origin, "band_pct", json_number(curve->band_pct), "curve", points));
	if (cmd_wants_json)
		fputs(json, out);
	else
		fprintf(out, "%s\n  load     power\n%suncalibrated, and likely within %.0f%%\n", curve->origin, text->str, curve->band_pct);
}

static bool run(char **, int, GError **error)
{
	struct facts facts = cpu ? given : facts_read(root ?: "");
	struct curve curve;

	if (cpu)
		g_strlcpy(facts.cpu, cpu, sizeof(facts.cpu));
	if (!check_given(error) || !guessing_curve(&facts, &curve, error))
		return false;
	g_autoptr(Model) model = cpu || root ? curve_model(&curve) : curve_model_here(&curve, nullptr);
	if (output_path && !model_write(model, output_path, error))
		return false;
	show(output_path && output_is_stream(output_path) ? stderr : stdout, &curve);
	return true;
}

const struct command guess_command = {
	.name = "guess",
	.operands = "",
	.summary = "Make a model with no meter, from what a machine says of itself",
	.options = { options, guessing_entries },
	.fewest_operands = 0,
	.most_operands = 0,
	.run = run,
	.describe = describe,
};
