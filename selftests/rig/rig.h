/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef RIG_H
#define RIG_H

#include <linux/device.h>
#include <linux/sched.h>
#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 84)
#define timer_delete_sync del_timer_sync
#endif

/* What the machine draws outside its CPUs' package. */
#define RIG_PLATFORM_UW	2000000
/* Added to a frequency: the CPU goes as far past it as its turbo allows, or else only as far up to it. */
#define RIG_BOOST	BIT(31)
#define RIG_CEILING	BIT(30)

/* The first four are perf's generic events of the same numbers. */
enum { RIG_CYCLES, RIG_INSTRUCTIONS, RIG_LLC_REFERENCES, RIG_LLC_MISSES, RIG_NR_EVENTS = 16 };

/* The CPUs of the smaller core type, if there are two. */
extern struct cpumask rig_little;

int rig_machine_init(void);
void rig_machine_exit(void);
void rig_set_khz(const struct cpumask *cpus, u32 khz);
u64 rig_local_count(u32 event);
u64 rig_power_uw(void);
u64 rig_energy_uj(void);
u64 rig_past_power_uw(u32 ago_ms);

/* How a task counts: each of the four generic events in 1000 cycles. */
struct rig_profile {
	char comm[TASK_COMM_LEN];
	unsigned long per_kcycle[RIG_LLC_MISSES + 1];
};

void rig_run_profile(const struct rig_profile *profile);
int rig_tasks_init(void);
void rig_tasks_exit(void);

int rig_cpufreq_init(void);
void rig_cpufreq_exit(void);
int rig_pmu_init(void);
void rig_pmu_exit(void);
int rig_cpuidle_init(void);
void rig_cpuidle_exit(void);
int rig_meter_init(void);
void rig_meter_exit(void);
int rig_add_laptop_sensors(struct device *parent);
int rig_add_server_sensors(struct device *parent);
int rig_add_board_sensors(struct device *parent);

extern unsigned int rig_steal_pct;
void rig_note_steal(bool busy);
int rig_steal_init(void);
void rig_steal_exit(void);

#endif /* RIG_H */
