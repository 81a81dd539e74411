/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_LEARNER_H
#define KWATT_LEARNER_H

#include "learn/drift.h"
#include "model/predict.h"

#define LEARNED_NAME "learned"

/* A learner wants its windows this many at a time. */
constexpr size_t LEARNER_BATCH = 20;

/* Set the first two, which it takes over and which may be NULL, and zero the rest. */
typedef struct learner {
	struct model *model;	/* the running one */
	struct trace *store;	/* the windows that had a reading */
	GError *obstacle;	/* why the last attempt made no model, or NULL */
	size_t refits;

	size_t fresh;		/* the store's last windows, which no model has been fitted to or tried on */
	double spent;		/* see learner.c */
	double usual_error;	/* of the new models in their trials, as a share */
	size_t trials;
	bool surprised;
	GArray *recent;		/* of struct pair, since the store was last corrected for drift */
	size_t in_range;	/* how many windows in a row have had a load that the model knows */
} Learner;

bool learner_feed(struct learner *learner, const struct trace *trace, struct window_set batch, const struct prediction *estimates);
void learner_clear(struct learner *learner);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Learner, learner_clear)

#endif /* KWATT_LEARNER_H */
