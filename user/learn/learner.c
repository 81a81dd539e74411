// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Learning from a machine's own work. Windows with a reading go into a store. Now and then a model is
 * fitted to all of the store but its latest windows, and replaces the running one if it does better on those.
 *
 * Fitting is rationed. A fit costs as many units as the store has rows, and each second pays some back.
 * Routine fits wait until nothing is owed, which keeps the credit for a surprise, or for when the meter goes.
 * Nothing here reads a clock, so a replay does just what the service did.
 */

#include "fit/train.h"
#include "learn/learner.h"
#include "learn/store.h"
#include "trace/copy.h"

constexpr int UNITS_PER_S = 25;
constexpr int CREDIT_FITS = 8;
constexpr size_t FEWEST_WINDOWS = 40;
constexpr size_t TRIAL_WINDOWS = 10;
/* With less behind it, a model claims no error. */
constexpr size_t CALIBRATED_WINDOWS = 200;
/* A model that was calibrated some other way may know loads that the store has not seen yet. */
constexpr size_t RIVAL_WINDOWS = 1000;
constexpr double RIVAL_MARGIN = 0.8;
constexpr int LEAST_UTIL_RANGE_PCT = 10;
constexpr int REMEMBERED_TRIALS = 20;
constexpr double SURPRISE = 2;
constexpr size_t DRIFT_WINDOWS = 100;
/* Once those show a drift, its onset is sought this far back. */
constexpr size_t ONSET_WINDOWS = 500;
/* A reading is absurd if it is so many times a calibrated model's estimate, or that many times less. */
constexpr int ABSURD_RATIO = 3;
constexpr int ABSURD_RATIO_OUT_OF_RANGE = 20;

static bool is_calibrated(const struct model *model)
{
	return model && !isnan(model_error_pct(model));
}

static bool is_absurd(const struct learner *l, double watts, struct prediction estimate)
{
	return is_calibrated(l->model) && !strcmp(l->model->name, LEARNED_NAME) &&
	       fabs(log(watts / estimate.watts)) > log(estimate.out_of_range ? ABSURD_RATIO_OUT_OF_RANGE : ABSURD_RATIO);
}

static void keep_readings(struct learner *l, const struct trace *trace, struct window_set batch, const struct prediction *estimates)
{
	g_autofree guint32 *kept = g_new(guint32, batch.count);
	size_t count = 0;
	double miss = 0;

	for (size_t i = 0; trace->watts && i < batch.count; i++) {
		struct pair pair = { estimates ? estimates[i].watts : NAN, window_watts(trace, batch.windows[i]) };

		if (!(pair.reading > 0) || (estimates && is_absurd(l, pair.reading, estimates[i])))
			continue;
		kept[count++] = batch.windows[i];
		miss += fabs(pair.estimate / pair.reading - 1);
		g_array_append_val(l->recent, pair);
		if (isnan(pair.estimate))
			g_array_set_size(l->recent, 0);
		l->in_range = isnan(pair.estimate) || estimates[i].out_of_range > 0.5 ? 0 : l->in_range + 1;
	}
	if (l->recent->len > ONSET_WINDOWS)
		g_array_remove_range(l->recent, 0, l->recent->len - ONSET_WINDOWS);
	if (count)
		trace_append(l->store, trace, (struct window_set){ kept, count });
	l->fresh += count;
	l->surprised |= miss > SURPRISE * l->usual_error * count;
}

/* The older readings would outvote the new for hours. Restating them at today's level keeps what they say of other loads. */
static void follow_drift(struct learner *l)
{
	const struct pair *pairs = (struct pair *)l->recent->data;
	struct trace *store = l->store;
	size_t count = l->recent->len;
	struct drift drift, better;

	if (MIN(l->in_range, count) < DRIFT_WINDOWS || store->nr_windows < 2 * DRIFT_WINDOWS || !is_calibrated(l->model) ||
	    strcmp(l->model->name, LEARNED_NAME) || !drift_find(pairs + count - DRIFT_WINDOWS, DRIFT_WINDOWS, l->usual_error, &drift))
		return;
	/* It may be noticed before it fills those windows, or long after. What is at the new level must not be moved again. */
	size_t age = MIN(drift_age(pairs, count, drift), store->nr_windows);
	if (age >= DRIFT_WINDOWS / 2 && drift_find(pairs + count - age, age, 0, &better))
		drift = better;
	double *watts = trace_column(store, "watts")->values;
	for (size_t row = 0; row < store->window_start[store->nr_windows - age]; row++)
		watts[row] = fmax(drift.offset_watts + drift.gain * watts[row], watts[row] / 2);
	g_array_set_size(l->recent, 0);
	l->spent = 0;
}

/* The median or the mean of each window's miss: in watts for the first, and as a share for the second. Infinite if it has no estimate. */
static double trial_miss(const struct model *model, const struct trace *trace, struct window_set trial, double offset_watts, double *median_watts)
{
	g_autofree struct prediction *estimates = model ? predict(model, trace, trial.windows, trial.count, nullptr) : nullptr;
	g_autofree double *misses = g_new(double, trial.count);
	double sum = 0;

	for (size_t i = 0; estimates && i < trial.count; i++) {
		misses[i] = window_watts(trace, trial.windows[i]) - estimates[i].watts - offset_watts;
		sum += fabs(misses[i]) / window_watts(trace, trial.windows[i]);
	}
	if (!estimates || isnan(sum))
		return INFINITY;
	if (median_watts)
		*median_watts = median_of(misses, trial.count);
	return sum / trial.count;
}

/* In points, over whole windows. 100 if it is not known. */
static double util_range_pct(const struct trace *trace, struct window_set set)
{
	const struct column *util = trace_column(trace, "cpu_util_pct");
	double least = INFINITY, most = 0;

	for (size_t i = 0; util && i < set.count; i++) {
		double pct = 0;

		for_each_row_of(row, trace, set.windows[i])
			pct += trace_share(trace, row) * util->values[row] / trace_nr_domains(trace);
		least = fmin(least, pct);
		most = fmax(most, pct);
	}
	return util ? most - least : 100;
}

/* One steady load tells the power at that load and nothing else. So a guess keeps its slopes, and moves up or down. */
static bool move_guess(struct learner *l, struct window_set earlier, struct window_set trial)
{
	double offset_watts = 0, least_watts = 0;

	if (isinf(trial_miss(l->model, l->store, earlier, 0, &offset_watts)) ||
	    !(trial_miss(l->model, l->store, trial, offset_watts, nullptr) < trial_miss(l->model, l->store, trial, 0, nullptr) / 2))
		return false;
	for_each_item(component, component, l->model->components)
		least_watts += component->bounds[0];
	for_each_item(component, component, l->model->components) {
		double own_watts = fmax(offset_watts / least_watts, -1) * component->bounds[0];

		component->bounds[0] += own_watts;
		component->bounds[1] += own_watts;
		for_each_item(pstate, pstate, component->pstates) {
			for_each_item(region, region, pstate->regions)
				region->intercept += own_watts;
		}
	}
	g_free(l->model->origin);
	l->model->origin = g_strdup("a guess, moved to the meter's level");
	return true;
}

static bool try_new_model(struct learner *l, const struct dataset *dataset, struct window_set earlier, struct window_set trial)
{
	const struct fit_options options = { .method = method_find(nullptr, nullptr), .seed = 1, .most_counters = -1, .frugal = true };
	bool has_rival = is_calibrated(l->model) && strcmp(l->model->name, LEARNED_NAME);

	if (has_rival && earlier.count < RIVAL_WINDOWS)
		return false;
	g_autoptr(Model) model = train(dataset, earlier, &options);
	double error = trial_miss(model, l->store, trial, 0, nullptr);
	if (isinf(error))
		return false;
	l->refits++;
	l->trials = MIN(l->trials + 1, REMEMBERED_TRIALS);
	l->usual_error += (fmin(error, 1) - l->usual_error) / l->trials;
	if (!(error < (has_rival ? RIVAL_MARGIN : 1) * trial_miss(l->model, l->store, trial, 0, nullptr)))
		return false;

	/* One trial is a few seconds of one load, and may be lucky. */
	if (earlier.count >= CALIBRATED_WINDOWS || is_calibrated(l->model))
		model->unseen_error_pct = 100 * l->usual_error;
	g_free(model->name);
	g_free(model->origin);
	model->name = g_strdup(LEARNED_NAME);
	model->origin = g_strdup_printf("%s on %zu windows of this machine's own work", options.method->name, earlier.count);
	g_clear_pointer(&l->model, model_free);
	l->model = g_steal_pointer(&model);
	return true;
}

static bool refit(struct learner *l)
{
	size_t first_fresh = l->store->nr_windows - MIN(l->fresh, l->store->nr_windows), count = 0;
	bool swapped = false;

	g_clear_error(&l->obstacle);
	l->spent += l->store->nr_rows;
	l->surprised = false;
	l->fresh = 0;
	g_autoptr(Dataset) dataset = dataset_new(l->store, nullptr, nullptr, &l->obstacle);
	if (!dataset) {
		if (l->store->nr_rows > 2 * STORE_MOST_ROWS) {
			trace_free(l->store);
			l->store = trace_new();
		}
		return false;
	}
	/* Readings that screening has left out are neither tried on nor kept. */
	const struct window_set all = dataset->all;
	while (count < all.count && all.windows[all.count - 1 - count] >= first_fresh)
		count++;
	count = MIN(count, TRIAL_WINDOWS);
	const struct window_set earlier = { all.windows, all.count - count }, trial = { all.windows + earlier.count, count };
	if (count >= TRIAL_WINDOWS / 2 && earlier.count >= FEWEST_WINDOWS - TRIAL_WINDOWS) {
		dataset->all = earlier;
		bool varied = dataset_require_load(dataset, &l->obstacle);
		dataset->all = all;
		if (l->model && !isnan(l->model->band_pct) && util_range_pct(l->store, earlier) < LEAST_UTIL_RANGE_PCT)
			swapped = move_guess(l, earlier, trial);
		else if (varied)
			swapped = try_new_model(l, dataset, earlier, trial);
	}
	struct trace *thinned = store_thin(dataset);
	trace_free(l->store);
	l->store = thinned;
	return swapped;
}

/* @estimates are the running model's for @batch, or NULL if there is none. Returns whether the model has changed. */
bool learner_feed(struct learner *l, const struct trace *trace, struct window_set batch, const struct prediction *estimates)
{
	bool meter_left = !trace->watts || !(window_watts(trace, batch.windows[batch.count - 1]) > 0);

	l->store = l->store ?: trace_new();
	l->recent = l->recent ?: g_array_new(false, false, sizeof(struct pair));
	l->spent = fmax(l->spent - UNITS_PER_S * batch.count * fmin(l->store->spacing_s ?: 1, 1), 0);
	keep_readings(l, trace, batch, estimates);
	follow_drift(l);
	if (l->fresh < TRIAL_WINDOWS || l->store->nr_windows < FEWEST_WINDOWS ||
	    l->spent > (meter_left ? CREDIT_FITS : l->surprised ? CREDIT_FITS / 2 : 0) * (double)l->store->nr_rows)
		return false;
	return refit(l);
}

void learner_clear(struct learner *l)
{
	g_clear_pointer(&l->model, model_free);
	g_clear_pointer(&l->store, trace_free);
	g_clear_pointer(&l->recent, g_array_unref);
	g_clear_error(&l->obstacle);
	*l = (struct learner){};
}
