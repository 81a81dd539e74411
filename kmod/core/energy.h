/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_ENERGY_H
#define KWATT_ENERGY_H

#include "core/config.h"

/* What anyone may see: rounded, and refreshed at most once an interval. */
struct kwatt_coarse {
	u64 power_uw[KWATT_MAX_CHANNELS];
	u64 energy_uj[KWATT_MAX_CHANNELS];
	u32 out_of_range_ppm;	/* of the time since the model was loaded */
	u32 isolated_ppm;	/* of the energy since then */
};

/* What the windows have booked. The meter's lock guards it, but the first three may be read without. */
struct kwatt_energy {
	u64 uj[KWATT_MAX_CHANNELS];
	u32 interval_ms;
	u32 lately_out_of_range_ppm;	/* of the time of the coarse view's mean */
	u64 window_uw;		/* the last one's */
	bool has_coarse;
	struct kwatt_coarse coarse;
};

extern struct kwatt_energy kwatt_energy;
/* Each CPU's part of it, above idle. */
DECLARE_PER_CPU(u64, kwatt_cpu_uj);

/* These need the meter's lock. */
void kwatt_energy_divide(const struct kwatt_config *config, const struct kwatt_estimate *estimate, u64 length_ns);
void kwatt_energy_book(const struct kwatt_config *config, const struct kwatt_estimate *estimate, u64 length_ns);
void kwatt_energy_new_model(void);
void kwatt_energy_skip(void);

#endif /* KWATT_ENERGY_H */
