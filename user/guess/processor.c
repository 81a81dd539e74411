// SPDX-License-Identifier: GPL-2.0-or-later
/* From a CPU's name to its generation and class. Makers number their parts by rule, so a name that no table has still tells both. */

#include <math.h>

#include "guess/processor.h"

/*
 * The first match wins. A pattern knows the maker's numbers, the names that hypervisors
 * use, and what the CPU says of itself: "family 6 model 85", or an ARM "part 0xd0c".
 */
const struct generation generations[NR_GENERATIONS] = {
	{ "Sierra Forest", MAKER_INTEL, 2024.5, 144, 1, 2200, "xeon.* 6\\d{3}e\\+?\\b|sierra ?forest|clearwater|family 6 model (175|221)\\b" },
	{ "Raptor Lake", MAKER_INTEL, 2023.9, 8, 2, 3000, "e-24\\d\\d|xeon 63\\d\\dp|i\\d-1[234]\\d{2,3}|core (ultra )?[3579] |family 6 model (151|154|170|183|186|19[0178])\\b" },
	{ "Granite Rapids", MAKER_INTEL, 2024.9, 96, 2, 2300, "xeon 6\\d{3}p|granite|family 6 model 17[34]\\b" },
	{ "Emerald Rapids", MAKER_INTEL, 2024, 48, 2, 2100, "(xeon|platinum|gold|silver|bronze) [3-9]5\\d\\d|emerald|family 6 model 207\\b" },
	{ "Sapphire Rapids", MAKER_INTEL, 2023, 48, 2, 2200, "(platinum|gold|silver|bronze|max) [3-9]4\\d\\d|xeon w\\d-|sapphire|family 6 model 143\\b" },
	{ "Ice Lake", MAKER_INTEL, 2021.3, 32, 2, 2600, "(platinum|gold|silver) [3-9]3\\d\\d|e-23\\d\\d|\\bd-[12][78]\\d\\d|w-[13]3\\d\\d|i\\d-1[01]\\d{2,3}|ice ?lake|cooper|family 6 model (106|108|167)\\b" },
	{ "Cascade Lake", MAKER_INTEL, 2019.3, 24, 2, 2500, "(platinum|gold|silver|bronze) [3-9]2\\d\\d|e-2[12]\\d\\d|w-[123]2\\d\\d|i\\d-[89]\\d{3}|cascade|family 6 model 85 stepping [5-9]" },
	{ "Skylake", MAKER_INTEL, 2017.5, 24, 2, 2500, "(platinum|gold|silver|bronze) [3-9]1\\d\\d|e3-.*v[56]|\\b[dw]-[23]1\\d\\d|i\\d-[67]\\d{3}|skylake|family 6 model (85|94|158)\\b" },
	{ "Broadwell", MAKER_INTEL, 2016.2, 18, 2, 2300, "e[357]-.*v4|\\bd-1[56]\\d\\d|i\\d-5\\d{3}|broadwell|family 6 model (79|86)\\b" },
	{ "Haswell", MAKER_INTEL, 2014.6, 12, 2, 2400, "e[357]-.*v3|i\\d-4\\d{3}|haswell|family 6 model 6[03]\\b" },
	{ "Ivy Bridge", MAKER_INTEL, 2013.5, 10, 2, 2500, "e[357]-.*v2|i\\d-3\\d{3}|ivy ?bridge|family 6 model (58|62)\\b" },
	{ "Sandy Bridge", MAKER_INTEL, 2012.1, 8, 2, 2600, "e[35]-\\d|i\\d-2\\d{3}|sandy ?bridge|family 6 model 4[25]\\b" },
	{ "Westmere", MAKER_INTEL, 2010.3, 6, 2, 2660, "\\b[elwx][35]6\\d\\d|e7- ?\\d|i\\d-\\d{3}\\b|westmere|family 6 model 4[47]\\b" },
	{ "Nehalem", MAKER_INTEL, 2009.3, 4, 2, 2530, "\\b[elwx]([3567]5|34)\\d\\d|nehalem|family 6 model (26|30|46)\\b" },
	{ "Penryn", MAKER_INTEL, 2008, 4, 1, 2660, "\\b[elx](5[24]|3[13]|74)\\d\\d|penryn" },
	{ "Core 2", MAKER_INTEL, 2006.7, 4, 1, 2330, "(\\b[elx]|xeon )(5[13]|3[02]|7[23])\\d\\d|core ?2" },
	{ "NetBurst", MAKER_INTEL, 2005, 2, 2, 3200, "xeon (7[01]|50)\\d\\d|^intel xeon 3\\.\\d+ ?ghz$|family 15 model [346] " },
	{ "Zen 5", MAKER_AMD, 2024.8, 128, 2, 2600, "epyc [489]\\w\\w5|epyc.turin|ryzen.* 9\\d{3}|ryzen ai|family 26\\b" },
	{ "Zen 4c", MAKER_AMD, 2023.6, 128, 2, 2250, "epyc (97|8\\w)\\w4|family 25 model 160\\b" },
	{ "Zen 4", MAKER_AMD, 2022.9, 96, 2, 2500, "epyc [49]\\w\\w4|epyc.genoa|ryzen.* [78]\\d{3}|family 25 model (1[67]|24|97)\\b" },
	{ "Zen 3", MAKER_AMD, 2021.2, 64, 2, 2450, "epyc 7\\w\\w3|epyc.milan|ryzen.* [56]\\d{3}|family 25\\b" },
	{ "Zen 2", MAKER_AMD, 2019.6, 64, 2, 2250, "epyc 7\\w\\w2|epyc.rome|ryzen.* [34]\\d{3}|family 23 model (49|113)\\b" },
	{ "Zen", MAKER_AMD, 2017.5, 32, 2, 2200, "epyc [37]\\w\\w1|ryzen|family 2[34]\\b" },
	{ "Bulldozer", MAKER_AMD, 2012.2, 16, 1, 2400, "opteron [346][23]\\d\\d|family 21\\b" },
	{ "Magny-Cours", MAKER_AMD, 2010.3, 12, 1, 2200, "opteron [46]1\\d\\d" },
	{ "K10", MAKER_AMD, 2008.7, 4, 1, 2600, "opteron|family 16\\b" },
	{ "Neoverse N1", MAKER_ARM, 2020.5, 64, 1, 2500, "altra|neoverse.n1|graviton ?2|kunpeng|part 0xd0[1c]" },
	{ "later Neoverse", MAKER_ARM, 2023, 96, 1, 2800, "neoverse|ampere|graviton|grace|axion|cobalt|yitian|part 0x(d4[09f]|d8[34e]|ac[345])" },
};

static bool matches(const char *pattern, const char *text)
{
	return g_regex_match_simple(pattern, text, 0, 0);
}

/* The number in the pattern's first group, or NaN. */
static double number_in(const char *pattern, const char *text)
{
	g_auto(GStrv) parts = g_regex_split_simple(pattern, text, 0, 0);

	return g_strv_length(parts) > 1 ? g_ascii_strtod(parts[1], nullptr) : NAN;
}

/* In lower case, without the trade marks and filler that each source puts in other places. */
static char *plain_name(const char *name)
{
	g_autoptr(GRegex) filler = g_regex_new("(\\((r|tm)\\)|\\(.*up to.*\\)|\\b(cpu|processor)\\b|[^!-~]|@)+", G_REGEX_RAW, 0, nullptr);
	g_autofree char *lower = g_ascii_strdown(name, -1);

	return g_strstrip(g_regex_replace_literal(filler, lower, -1, 0, " ", 0, nullptr));
}

/* A Xeon's last two digits rise with its size, and so do an EPYC's middle two. */
static double tier_of(const char *text)
{
	double rank = fmax(number_in("(?:e[57]-|platinum |gold |silver |bronze |xeon |\\b[elx](?=5))[2-9]\\d(\\d\\d)", text),
			   number_in("epyc [79](\\d\\d)", text));

	return isnan(rank) ? 0 : rank / 50 - 1;
}

struct processor processor_parse(const char *name)
{
	g_autofree char *text = plain_name(name);
	/* What a hypervisor says of family and model may be a fiction, so the name goes first. */
	g_autofree char *brand = g_strndup(text, strcspn(text, ";"));
	struct processor p = {
		.low_power = matches("\\bl\\d{4}|e[357]-\\d{4}l|\\d ?[he]e\\b|\\dte?\\b|\\dpn\\b|\\d[hu]\\b.*core|core.*\\d[hu]\\b", brand),
		.small_socket = matches("\\be3-|\\be-2|xeon 63\\d\\dp|(\\b[elwx]|xeon )3\\d{3}\\b|\\bi\\d-|core ultra|ryzen|epyc [34]|\\bd-\\d", brand),
		.many_sockets = matches("e7-|e5-4|(\\b[elx]|xeon )7\\d{3}|opteron 8|\\d{4}hl?\\b", brand),
		.tier = tier_of(brand),
		.mhz = 1000 * number_in("(\\d\\.\\d+) ?ghz", brand),
		.cores = number_in("(\\d+)-core", brand),
	};

	for (int i = 0; !p.generation && i < 2 * NR_GENERATIONS; i++) {
		if (matches(generations[i % NR_GENERATIONS].pattern, i < NR_GENERATIONS ? brand : text + strlen(brand)))
			p.generation = &generations[i % NR_GENERATIONS];
	}
	return p;
}

/* The sustained power of a laptop's or desktop's CPU, by the letters after its number. */
double processor_rated_watts(const char *name, bool in_laptop)
{
	static const struct {
		const char *pattern;
		double watts;
	} classes[] = {
		{ "threadripper", 280 }, { "\\d(kf?|ks|x|x3d)\\b", 125 }, { "\\dhx\\b", 55 }, { "\\dh[kqs]?\\b", 45 },
		{ "\\d(t|ge)\\b", 35 }, { "\\dp\\b", 28 }, { "\\d(u|v|g\\d)\\b", 15 }, { "\\b[nj]\\d{2,4}\\b|\\dy\\b|atom", 8 },
	};
	g_autofree char *text = plain_name(name);

	for (size_t i = 0; i < G_N_ELEMENTS(classes); i++) {
		if (matches(classes[i].pattern, text))
			return classes[i].watts;
	}
	return in_laptop ? 28 : 65;
}
