// SPDX-License-Identifier: GPL-2.0-or-later
/* Dates, times of day and durations, as tools and spreadsheets write them. */

#include <time.h>

#include "trace/csv.h"

/* Rewrites a date that ends in its year as ISO 8601, unless it can be read two ways. */
static void put_year_first(GString *text)
{
	static const char *const formats[] = { "%d.%m.%Y", "%d-%m-%Y", "%m-%d-%Y", "%d %b %Y", "%d-%b-%Y", "%b %d, %Y", nullptr };
	g_autofree char *only = nullptr;

	for (const char *const *format = formats; *format; format++) {
		struct tm day = {};
		const char *rest = strptime(text->str, *format, &day);
		g_autofree char *iso = nullptr;

		if (!rest || day.tm_year < 70)
			continue;
		rest += strspn(rest, ", ");
		iso = g_strdup_printf("%d-%02d-%02d %s%s", 1900 + day.tm_year, day.tm_mon + 1, day.tm_mday,
				      rest[0] && rest[1] == ':' ? "0" : "", rest);
		if (only && strcmp(only, iso))
			return;
		only = only ?: g_steal_pointer(&iso);
	}
	if (only)
		g_string_assign(text, only);
}

/* Rewrites what date(1) prints as ISO 8601. Names of zones are ambiguous, so any but UTC and GMT is taken for the local one. */
static void drop_weekday(GString *text)
{
	static const char *const formats[] = {
		"%a %b %d %T %Z %Y", "%a %d %b %T %Z %Y", "%a %b %d %T %Y", "%a %d %b %Y %T %Z", "%a, %d %b %Y %T %Z", nullptr
	};
	const char *sign = strpbrk(text->str, "+-");
	char zone[sizeof("+00:00")] = "";
	struct tm day = {};

	if (!g_ascii_isalpha(text->str[0]) || (sign && (sign[-1] != ' ' || sscanf(sign, "%6s", zone) != 1)))
		return;
	if (!sign && (strstr(text->str, " UTC") || strstr(text->str, " GMT")))
		strcpy(zone, "Z");
	for (const char *const *format = formats; *format; format++) {
		if (strptime(text->str, *format, &day)) {
			g_string_printf(text, "%d-%02d-%02d %02d:%02d:%02d%s", 1900 + day.tm_year, day.tm_mon + 1, day.tm_mday,
					day.tm_hour, day.tm_min, day.tm_sec, zone);
			return;
		}
	}
}

#define DURATION_PART "\\d{1,9}(\\.\\d+)?[HMS]"

/* A duration in two or three units, such as 1m30.5s or PT1H5M. */
static bool parse_duration(const char *text, double *seconds)
{
	if (!strpbrk(text, "HMS") || !matches("PT(" DURATION_PART "){1,3}|(" DURATION_PART " ?){2,3}", text))
		return false;
	*seconds = 0;
	for (char *unit = (char *)text; (text = strpbrk(unit, G_CSET_DIGITS));) {
		double count = g_ascii_strtod(text, &unit);

		*seconds += count * (*unit == 'H' ? 3600 : *unit == 'M' ? 60 : 1);
	}
	return true;
}

/* A time of day or a duration: 14:00, 2:00:01, 05:30.5 in minutes, or 1 days 02:00:01. */
static bool parse_clock(const char *text, double *seconds, double *hour)
{
	double days = 0, minute, second = 0;
	int skipped = 0, used = 0;

	if (sscanf(text, "%lf day%*[s, ]%n", &days, &skipped) != 1 ||
	    sscanf(text + skipped, "%lf:%lf%n:%lf%n", hour, &minute, &used, &second, &used) < 2 || text[skipped + used])
		return false;
	*seconds = (skipped ? 86400 * days : 0) + (3600 * *hour + 60 * minute + second) / (strchr(text, ':') == strrchr(text, ':') && strchr(text, '.') ? 60 : 1);
	return true;
}

/* ISO 8601 as it stands. A date with no zone is local. */
static bool parse_iso(const char *text, double *seconds, double *hour)
{
	static thread_local GTimeZone *zone;

	zone = zone ?: g_time_zone_new_local();
	g_autoptr(GDateTime) date = g_date_time_new_from_iso8601(text, zone);
	if (!date)
		return false;
	*seconds = g_date_time_to_unix(date) + g_date_time_get_microsecond(date) / 1e6;
	*hour = g_date_time_get_hour(date);
	return true;
}

/* Any of those. A date may also have slashes, no seconds, no time, the year last, AM and PM, or " UTC". */
bool csv_parse_time(struct text cell, double *seconds)
{
	g_autofree char *spelling = g_strdelimit(csv_cell_string(cell), "/", '-');
	double hour;

	if (parse_iso(spelling, seconds, &hour))
		return true;
	g_autoptr(GString) text = g_string_ascii_up(g_string_new(spelling));
	bool am = g_string_replace(text, " AM", "", 1), pm = g_string_replace(text, " PM", "", 1);

	if (parse_duration(text->str, seconds))
		return true;
	drop_weekday(text);
	g_string_replace(text, " UTC", "Z", 1);
	g_string_replace(text, " +", "+", 1);
	g_string_replace(text, " -", "-", 1);
	if (!parse_clock(am || pm ? text->str : spelling, seconds, &hour)) {
		if (text->len > 2 && text->str[2] == ':')
			g_string_prepend(text, "1970-01-01 ");
		if (strspn(text->str, G_CSET_DIGITS) < 4)
			put_year_first(text);
		if (strlen(g_strchomp(text->str)) == strlen("1970-01-01"))
			g_string_append(g_string_truncate(text, strlen(text->str)), " 00:00");
		if (!parse_iso(text->str, seconds, &hour) && !parse_iso(g_string_append(text, ":00")->str, seconds, &hour))
			return false;
	}
	*seconds += 43200 * ((pm && hour < 12) - (am && hour == 12));
	return true;
}
