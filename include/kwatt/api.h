/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What kwatt.ko exports to other modules. docs/reference/api.md has the guide.
 *
 * The readings take no lock, allocate nothing and send no IPI. They may be called
 * from any context but NMI, the tick and the scheduler's hooks included. Those that
 * run the model loop over its CPUs, and take up to 2.5 KiB of stack. Each returns 0,
 * or -ENODATA while there is no model or a counter is lost, -EAGAIN for the present
 * load in the first tick after a model is swapped, or -EINVAL for a component or
 * CPU that the model lacks. They are side channels: do not pass them on to
 * unprivileged users.
 */
#ifndef KWATT_API_H
#define KWATT_API_H

#include <linux/cpumask.h>
#include <linux/list.h>

/* In place of a component's number. */
#define KWATT_MACHINE (-1)

struct kwatt_reading {
	u64 value;	/* microwatts, microjoules or kHz */
	u64 age_ns;	/* of the oldest count behind it */
};

/* The model on each CPU's latest tick. */
int kwatt_read_power(int component, struct kwatt_reading *reading);

/* The windows so far, and the model on the one that is open. It never falls. */
int kwatt_read_energy(int component, struct kwatt_reading *reading);

/* Above idle: the latest tick, and the windows so far. Neither runs the model. */
int kwatt_read_cpu_power(int cpu, struct kwatt_reading *reading);
int kwatt_read_cpu_energy(int cpu, struct kwatt_reading *reading);

/* The mean frequency of the busy time of @cpus in the latest tick, in kHz, or 0 if they all sleep. */
int kwatt_read_khz(const struct cpumask *cpus, struct kwatt_reading *reading);

enum kwatt_load {
	KWATT_LOAD_PRESENT,	/* as busy as in the latest tick, with counts that follow the clock */
	KWATT_LOAD_NONE,	/* idle, but for nohz_full CPUs */
	KWATT_LOAD_WORST,	/* all busy, with each input at the most that the model was trained on */
};

/*
 * The power of @cpus, such as a policy's related_cpus, at @khz, or with 0 at their
 * present frequencies. It includes their share of the machine's idle power.
 */
int kwatt_predict_power(const struct cpumask *cpus, u32 khz, enum kwatt_load load,
			struct kwatt_reading *reading);

/* The model's held-out mean error in millionths, -ENODATA, or -ENOENT if it is uncalibrated. */
int kwatt_error_ppm(void);

enum kwatt_cause {
	KWATT_CHANGED,	/* the first call, or another model, set of CPUs or cpufreq driver */
	KWATT_CROSSED,	/* power has passed the threshold either way, or is lost, or is back */
	KWATT_DUE,	/* the time that the last call asked for has come */
};

struct kwatt_watcher {
	u64 threshold_uw;	/* @notify may change it */
	/*
	 * Runs in a real-time thread that all watchers share, so it may sleep, but
	 * briefly. @power_uw is the machine's, or -ENODATA. It returns the nanoseconds
	 * until it wants to be called again in any case, or 0.
	 */
	u64 (*notify)(struct kwatt_watcher *watcher, enum kwatt_cause cause, s64 power_uw);

	/* private: */
	struct list_head link;
	u64 due_ns;
	int side;
};

/* These two sleep, and are not for @notify. After the second, it is not called again. */
int kwatt_watch(struct kwatt_watcher *watcher);
void kwatt_unwatch(struct kwatt_watcher *watcher);

#endif /* KWATT_API_H */
