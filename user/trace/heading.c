// SPDX-License-Identifier: GPL-2.0-or-later
/* Column headers as people write them: other words for the same thing, and units. */

#include "trace/heading.h"

struct unit {
	const char *symbol;
	double scale;
};

static const struct quantity {
	const char *name;
	bool needs_unit;
	const char *stems[20];
	struct unit units[10];
} quantities[] = {
	{ "watts", false,
	  { "power", "watts", "watt", "wattage", "pwr", "total_power", "active_power", "real_power", "wall_power",
	    "system_power", "ac_power", "input_power", "measured_power", "power_draw", "power_consumption",
	    "power_usage" },
	  { { "w", 1 }, { "watt", 1 }, { "watts", 1 }, { "mw", 1e-3 }, { "uw", 1e-6 }, { "kw", 1e3 } } },
	{ "time_s", false,
	  { "time", "timestamp", "time_stamp", "date", "datetime", "date_time", "elapsed", "elapsed_time", "epoch" },
	  { { "s", 1 }, { "sec", 1 }, { "seconds", 1 }, { "utc", 1 }, { "ms", 1e-3 }, { "us", 1e-6 }, { "ns", 1e-9 },
	    { "min", 60 }, { "days", 86400 } } },
	{ "freq_khz", false,
	  { "frequency", "freq", "cpu_frequency", "cpu_freq" },
	  { { "hz", 1e-3 }, { "khz", 1 }, { "mhz", 1e3 }, { "ghz", 1e6 } } },
	{ "cpu_util_pct", true,
	  { "cpu", "cpu_util", "cpu_usage", "cpu_utilization", "cpu_utilisation", "utilization", "utilisation" },
	  { { "pct", 1 }, { "percent", 1 } } },
};

/* Runs of letters and digits, with the signs for percent and micro spelt out. */
static GStrv words_of(const char *spelling)
{
	g_autoptr(GString) text = g_string_new(spelling);

	g_string_replace(text, "%", " pct ", 0);
	g_string_replace(text, "μ", "u", 0);
	g_strstrip(g_strcanon(text->str, G_CSET_a_2_z G_CSET_DIGITS, ' '));
	g_string_set_size(text, strlen(text->str));
	while (g_string_replace(text, "  ", " ", 0))
		;
	return g_strsplit(text->str, " ", -1);
}

static double unit_scale(const struct quantity *quantity, GStrv words)
{
	guint count = g_strv_length(words);

	for (const struct unit *unit = quantity->units; count > 1 && unit->symbol; unit++) {
		if (!strcmp(unit->symbol, words[count - 1]))
			return unit->scale;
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
			g_auto(GStrv) words = words_of(stem);
			g_autofree char *name = g_strjoinv("_", words);

			if (name[0] && g_str_is_ascii(stem) && strlen(name) + sizeof("_pct") <= sizeof(heading.name))
				g_snprintf(heading.name, sizeof(heading.name), "%s%s", name, suffixes[i][1]);
		}
	}
	return heading;
}

struct heading heading_parse(const char *spelling)
{
	g_auto(GStrv) words = words_of(spelling);
	g_autofree char *whole = g_strjoinv("_", words);

	for (const struct quantity *q = quantities; q < quantities + G_N_ELEMENTS(quantities); q++) {
		struct heading heading = { .scale = unit_scale(q, words) };
		g_autofree char *stem = g_strdup(whole);

		if (heading.scale)
			*strrchr(stem, '_') = '\0';
		if (!g_strv_contains(q->stems, stem) || (q->needs_unit && !heading.scale))
			continue;
		if (strcmp(spelling, q->name))
			g_strlcpy(heading.name, q->name, sizeof(heading.name));
		return heading;
	}
	return parse_feature(spelling);
}

/* The scale by the header's unit, for a column that the user has said is @name. */
double heading_scale_to(const char *spelling, const char *name)
{
	g_auto(GStrv) words = words_of(spelling);

	for (const struct quantity *q = quantities; q < quantities + G_N_ELEMENTS(quantities); q++) {
		if (!strcmp(name, q->name))
			return unit_scale(q, words);
	}
	return 1;
}

/* With no unit: CPUs run at 0.1 to 20 GHz, and a time since 1970 is under 1e11 seconds. */
double heading_guess_scale(const char *name, double typical_value)
{
	double scale = 1;

	if (!strcmp(name, "freq_khz"))
		return typical_value < 20 ? 1e6 : typical_value < 2e4 ? 1e3 : typical_value <= 2e7 ? 1 : 1e-3;
	while (!strcmp(name, "time_s") && typical_value * scale > 1e11)
		scale /= 1000;
	return scale;
}

/* As a spreadsheet's day numbers they are in this century, and as seconds they are very close together. */
bool heading_check_times(double first, double mean_step, GError **error)
{
	return !(first > 36525 && first < 73051 && mean_step > 0 && mean_step < 0.01) ||
	       fail(error, "times such as %.11g could be a spreadsheet's day numbers: save them as dates, or put the unit in the header, as in Time (days) or Time (s)",
		    first);
}

/* Current, voltage, energy or another power: what the meter sees, and a machine without one does not. */
bool heading_gives_away_watts(const char *spelling)
{
	static const char *const telling[] = {
		"current", "amp", "amps", "ampere", "amperes", "volt", "volts", "voltage", "energy", "joule", "joules",
		"power", "pwr", "watt", "watts", "wattage", "pkgwatt", "corwatt", "ramwatt", "gfxwatt", "rapl", nullptr
	};
	static const char *const units[] = {
		"ma", "ua", "mv", "uv", "mw", "uw", "kw", "va", "var", "mj", "uj", "kj", "wh", "mwh", "kwh", "mah", nullptr
	};
	g_auto(GStrv) words = words_of(spelling);
	guint count = g_strv_length(words);
	const char *last = count > 1 ? words[count - 1] : "";

	for (char **word = words; *word; word++) {
		g_autofree char *letters = g_strndup(*word, strspn(*word, G_CSET_a_2_z));

		if (g_strv_contains(telling, letters))
			return true;
	}
	/* A lone "a" or "j" may well be a suffix, unless it is in brackets. */
	return g_strv_contains(units, last) ||
	       (last[0] && !last[1] && strchr(strpbrk(spelling, "([") ? "avwj" : "vw", last[0]));
}
