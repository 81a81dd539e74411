/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef RIG_H
#define RIG_H

#include <linux/device.h>

/* The first four are perf's generic events of the same numbers. */
enum { RIG_CYCLES, RIG_INSTRUCTIONS, RIG_LLC_REFERENCES, RIG_LLC_MISSES, RIG_NR_EVENTS = 16 };

int rig_machine_init(void);
void rig_machine_exit(void);
void rig_set_khz(const struct cpumask *cpus, u32 khz);
u64 rig_local_count(u32 event);
u64 rig_power_uw(void);
u64 rig_energy_uj(void);

int rig_cpufreq_init(void);
void rig_cpufreq_exit(void);
int rig_pmu_init(void);
void rig_pmu_exit(void);
struct device *rig_meter_register(struct device *parent);

#endif /* RIG_H */
