/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_METER_H
#define KWATT_METER_H

#include "fail.h"

/* A meter with no energy counter is read this often, and averaged. */
#define METER_POLL_MS 50

typedef struct meter {
	char *path;
	bool counts_energy;
	double last_value;
	gint64 last_us;
	double joules;		/* since the last mean was taken */
	double seconds;
	bool spoiled;
} Meter;

struct meter *meter_open(const char *which, GError **error);
bool meter_poll(struct meter *meter, GError **error);
bool meter_take_mean(struct meter *meter, double *watts, double *seconds, GError **error);
void meter_free(struct meter *meter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Meter, meter_free)

#endif /* KWATT_METER_H */
