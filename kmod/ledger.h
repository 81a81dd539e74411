/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_LEDGER_H
#define KWATT_LEDGER_H

#include <kwatt/evaluate.h>

#include "plan.h"

/* Channel 0 is the machine, and channel 1 + i is component i. */
#define KWATT_MAX_CHANNELS	(1 + KWATT_MAX_COMPONENTS)
#define KWATT_MIN_INTERVAL_MS	100
#define KWATT_MAX_INTERVAL_MS	3600000

/* What anyone may see: rounded, and refreshed at most once an interval. */
struct kwatt_coarse {
	u64 power_uw[KWATT_MAX_CHANNELS];
	u64 energy_uj[KWATT_MAX_CHANNELS];
	u32 out_of_range_ppm;	/* of the time since the model was loaded */
	u32 isolated_ppm;	/* of the energy since then */
};

/* These need the sampler's lock. */
void kwatt_ledger_new_model(void);
void kwatt_ledger_book(const struct kwatt_plan *plan, const struct kwatt_estimate *estimate,
		       u64 length_ns);
void kwatt_ledger_skip(void);
const struct kwatt_coarse *kwatt_ledger_coarse(void);
u64 kwatt_ledger_window_uw(void);

/* These do not. */
u64 kwatt_ledger_energy_uj(u32 channel);
u64 kwatt_ledger_cpu_energy_uj(int cpu);
u32 kwatt_ledger_interval_ms(void);
void kwatt_ledger_set_interval_ms(u32 ms);

#endif /* KWATT_LEDGER_H */
