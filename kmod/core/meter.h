/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_METER_H
#define KWATT_METER_H

#include <linux/notifier.h>

#include "core/window.h"

/* What listeners hear, under the meter's lock. */
enum kwatt_meter_event {
	KWATT_METER_WINDOW,	/* with a struct kwatt_window */
	KWATT_METER_CHANGE,	/* of the config, of the CPUs, or of whether there is a reading */
};

/* What holds while the meter's lock does. */
struct kwatt_meter {
	const char *no_data;		/* why there is no reading, or NULL */
	struct kwatt_model *model;
	struct kwatt_config *config;	/* NULL if nothing is sampled */
	u32 generation;			/* of the model */
	u32 changes;			/* how many times listeners have heard of one */
	u32 isolated_cpus;
	u32 uncovered_cpus;		/* online, and in no domain */
};

int kwatt_meter_init(const struct kwatt_os_ops *os);
void kwatt_meter_exit(void);

/* In any context but NMI, under rcu_read_lock(). */
const struct kwatt_config *kwatt_meter_live_config(void);

/* Everything here may sleep. */
int kwatt_meter_set_model(struct kwatt_model *model, struct kwatt_reason *why);
int kwatt_meter_set_recording(const struct kwatt_recording *recording,
				struct kwatt_reason *why);
const struct kwatt_meter *kwatt_meter_lock(void);
void kwatt_meter_unlock(void);
int kwatt_meter_read_coarse(struct kwatt_coarse *coarse);
void kwatt_meter_listen(struct notifier_block *listener);
void kwatt_meter_unlisten(struct notifier_block *listener);

#endif /* KWATT_METER_H */
