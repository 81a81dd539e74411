// SPDX-License-Identifier: GPL-2.0-or-later
/* Telling drift, which moves every reading one way, from a model's ordinary misses. */

#include <math.h>

#include "learn/drift.h"
#include "trace/trace.h"

constexpr double LEAST_DRIFT = 0.03;
/* The misses must be larger than usual, and the line must leave no more than one in so many of them. */
constexpr double UNUSUAL = 1.25;
constexpr double EXPLAINED = 2.5;
/* A slope shows only between loads that differ by this factor. */
constexpr double LEAST_RANGE = 1.25;
constexpr double MOST_GAIN = 1.6;
/* A meter that has shown fewer values than this may be stuck. */
constexpr size_t FEWEST_CHANGES = 4;

/* It sorts @values. */
double median_of(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), compare_doubles);
	return values[count / 2];
}

/* The middle of some pairs, which are in order of their estimates. */
static struct pair middle_of(const struct pair *pairs, size_t count)
{
	g_autofree double *ratios = g_new(double, count);

	for (size_t i = 0; i < count; i++)
		ratios[i] = pairs[i].reading / pairs[i].estimate;
	return (struct pair){ pairs[count / 2].estimate, pairs[count / 2].estimate * median_of(ratios, count) };
}

static double mean_miss(const struct pair *pairs, size_t count, struct drift drift)
{
	double sum = 0;

	for (size_t i = 0; i < count; i++)
		sum += fabs((drift.offset_watts + drift.gain * pairs[i].estimate) / pairs[i].reading - 1);
	return sum / count;
}

/* Fits Tukey's resistant line to the latest @pairs, and says whether it explains their misses. @usual_error is a share. */
bool drift_find(const struct pair *pairs, size_t count, double usual_error, struct drift *drift)
{
	g_autofree struct pair *sorted = g_memdup2(pairs, count * sizeof(*pairs));
	double miss = mean_miss(pairs, count, (struct drift){ 0, 1 });
	size_t changes = 0;

	for (size_t i = 1; i < count; i++)
		changes += pairs[i].reading != pairs[i - 1].reading;
	if (changes < FEWEST_CHANGES || miss < fmax(LEAST_DRIFT, UNUSUAL * usual_error))
		return false;
	qsort(sorted, count, sizeof(*sorted), compare_doubles);
	struct pair low = middle_of(sorted, count / 3), high = middle_of(sorted + count - count / 3, count / 3), all = middle_of(sorted, count);
	*drift = (struct drift){ 0, all.reading / all.estimate };
	if (high.estimate > LEAST_RANGE * low.estimate) {
		drift->gain = (high.reading - low.reading) / (high.estimate - low.estimate);
		drift->offset_watts = low.reading - drift->gain * low.estimate;
	}
	return drift->gain < MOST_GAIN && drift->gain > 1 / MOST_GAIN && EXPLAINED * mean_miss(pairs, count, *drift) < miss;
}

/* How many of the latest @pairs the line explains better than the estimates alone do. */
size_t drift_age(const struct pair *pairs, size_t count, struct drift drift)
{
	double explained = 0, most = 0;
	size_t age = 0;

	for (size_t i = count; i--;) {
		explained += mean_miss(pairs + i, 1, (struct drift){ 0, 1 }) - mean_miss(pairs + i, 1, drift);
		age = explained > most ? count - i : age;
		most = fmax(most, explained);
	}
	return age;
}
