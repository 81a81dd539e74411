// SPDX-License-Identifier: GPL-2.0-or-later
/* Column headers as people write them: other words for the same thing, and units. */

#include "trace/csv.h"
#include "trace/heading.h"

/* A header is one of the stems, and perhaps a unit. Loose stems mean other things too. */
static const struct quantity {
	const char *name, *stems, *loose_stems;
	struct {
		const char *symbols;
		double scale;
	} units[8];
} quantities[] = {
	{ "watts", "power|watts?|wattage|pwr|(total|active|real|wall|system|ac|input|measured)_power|power_(draw|consumption|usage)", "p",
	  { { "w|watts?", 1 }, { "mw|milliwatts?", 1e-3 }, { "uw|microwatts?", 1e-6 }, { "kw|kilowatts?", 1e3 } } },
	{ "time_s", "time|time_?stamp|date(_?time)?|elapsed(_time)?|epoch", "t|ts|duration|runtime|(system|local|unix)_time|last_changed",
	  { { "s|secs?|seconds|utc", 1 }, { "ms|msec", 1e-3 }, { "us", 1e-6 }, { "ns", 1e-9 }, { "min|minutes", 60 }, { "h|hours", 3600 }, { "days", 86400 } } },
	{ "freq_khz", "(cpu_)?freq(uency)?", "(cpu|core)_?\\d+_freq(uency)?(_0)?", { { "hz", 1e-3 }, { "khz", 1 }, { "mhz", 1e3 }, { "ghz", 1e6 } } },
	{ "cpu_util_pct", "cpu_pct|(cpu_(util|usage)|(cpu_)?utili[sz]ation)_pct", "cpu_(util|usage|utili[sz]ation)", { { "pct", 1 } } },
	{ "joules", "", "", { { "j|joules?", 1 }, { "mj", 1e-3 }, { "uj", 1e-6 }, { "kj", 1e3 }, { "mwh", 3.6 }, { "wh", 3600 }, { "kwh", 3.6e6 } } },
	{ "workload", "workload_name", "benchmark(_name)?", {} },
	{ "run", "run(_(number|no|id))?", "", {} },
};

/* Runs of letters and digits with underscores between, and the signs for percent and micro spelt out. */
static char *words_of(const char *spelling)
{
	GString *text = g_string_new(spelling);

	g_string_replace(text, "%", " pct ", 0);
	g_string_replace(text, "μ", "u", 0);
	g_strstrip(g_strcanon(text->str, G_CSET_a_2_z G_CSET_DIGITS, ' '));
	g_string_set_size(text, strlen(text->str));
	while (g_string_replace(text, "  ", " ", 0))
		;
	g_string_replace(text, "percent", "pct", 0);
	return g_strdelimit(g_string_free(text, false), " ", '_');
}

static double unit_scale(const struct quantity *q, const char *word)
{
	for (int i = 0; q->units[i].symbols; i++) {
		if (matches(q->units[i].symbols, word))
			return q->units[i].scale;
	}
	return 0;
}

/* "x (%)" is x_pct, and "x (1/s)" is x, since features are rates. */
static struct heading parse_feature(const char *spelling)
{
	static const char *const suffixes[][2] = {
		{ "(%)", "_pct" }, { "[%]", "_pct" }, { "%", "_pct" }, { "(1/s)", "" }, { "[1/s]", "" }, { "(/s)", "" },
		{ "/sec", "" }, { "/s", "" },
	};
	struct heading heading = { .scale = 1 };

	for (size_t i = 0; !heading.name[0] && i < G_N_ELEMENTS(suffixes); i++) {
		if (g_str_has_suffix(spelling, suffixes[i][0])) {
			g_autofree char *stem = g_strndup(spelling, strlen(spelling) - strlen(suffixes[i][0]));
			g_autofree char *name = words_of(stem);

			if (name[0] && g_str_is_ascii(stem) && strlen(name) + sizeof("_pct") <= sizeof(heading.name))
				g_snprintf(heading.name, sizeof(heading.name), "%s%s", name, suffixes[i][1]);
		}
	}
	return heading;
}

struct heading heading_parse(const char *spelling)
{
	g_autofree char *words = words_of(spelling);

	for (const struct quantity *q = quantities; q < quantities + G_N_ELEMENTS(quantities); q++) {
		struct heading heading = { .scale = strchr(words, '_') ? unit_scale(q, strrchr(words, '_') + 1) : 0 };
		g_autofree char *stem = g_strndup(words, heading.scale ? (size_t)(strrchr(words, '_') - words) : strlen(words));

		heading.is_loose = !matches(q->stems, stem) && !matches(q->stems, words);
		if (heading.is_loose && !matches(q->loose_stems, stem))
			continue;
		if (strcmp(spelling, q->name))
			g_strlcpy(heading.name, q->name, sizeof(heading.name));
		return heading;
	}
	return parse_feature(spelling);
}

/* The scale to @name, which may also be "joules", from the header's last word that is one of its units. 0 if there is none. */
double heading_scale_to(const char *spelling, const char *name)
{
	const struct quantity *q = quantities, *end = q + G_N_ELEMENTS(quantities);
	g_autofree char *words = words_of(spelling);
	double scale = 0;

	while (q < end && strcmp(name, q->name))
		q++;
	for (char *rest = words; q < end && rest;)
		scale = unit_scale(q, strsep(&rest, "_")) ?: scale;
	return q < end ? scale : 1;
}

/* The header that says both, or NULL if @unit is none. It may be in brackets, empty or "-". */
char *heading_with_unit(const char *name, const char *unit)
{
	g_autofree char *lower_name = g_utf8_strdown(name, -1), *lower_unit = g_utf8_normalize(unit, -1, G_NORMALIZE_NFKC);
	g_autofree char *lower = g_utf8_strdown(lower_unit, -1), *words = words_of(lower), *name_words = words_of(lower_name);
	g_autofree char *suffix = g_strconcat("_", words, nullptr);

	if (words[0] && !matches("[munkg]?(s|w|wh|j|hz|v|a|b)|pct|c|1_s|secs?|seconds|watts?", words))
		return nullptr;
	if (!words[0] || g_str_has_suffix(name_words, suffix) || strchr(unit, '/'))
		return g_strdup(name);
	return g_strdup_printf(strpbrk(unit, "([") ? "%s %s" : "%s (%s)", name, unit);
}

/* With no unit: CPUs run at 0.1 to 20 GHz, a time since 1970 is under 1e11 seconds, and a utilisation up to 1 is a fraction. */
double heading_guess_scale(const char *name, double largest_value)
{
	double scale = !strcmp(name, "cpu_util_pct") && largest_value <= 1 ? 100 : 1;

	if (!strcmp(name, "freq_khz"))
		return largest_value < 20 ? 1e6 : largest_value < 2e4 ? 1e3 : largest_value <= 2e7 ? 1 : 1e-3;
	while (!strcmp(name, "time_s") && largest_value * scale > 1e11)
		scale /= 1000;
	return scale;
}

/* What follows from the power, and what only tells the time or the row. A lone "a" or "j" may well be a suffix, unless it is in brackets. */
bool heading_gives_away_watts(const char *spelling)
{
	g_autofree char *words = words_of(spelling);

	return matches("(.*_)?(current|amp(ere)?s?|volt(s|age)?|energy|joules?|power|pwr|(pkg|cor|ram|gfx)?watt(s|age)?|rapl|"
		  "temp(erature)?|(pkg|core)tmp|celsius|thermal|fans?|rpm|battery|timestamp|rdtsc)(\\d.*|_.*)?|"
		  ".*_([mu][avwj]|k[wj]|var?|[mk]?wh|mah|[vw])|index|idx|id|row|sample|seq(uence)?|iter(ation)?|unnamed_\\d+|"
		  "(up)?time|elapsed|year|month|day|hour|minute|second", words) ||
	       (strpbrk(spelling, "([") && matches(".*_[ajc]", words));
}
