// SPDX-License-Identifier: GPL-2.0-only
/* Rates that follow the running task, by its name, as a real program's do. */

#include <linux/module.h>
#include <linux/tracepoint.h>

#include "rig.h"

#define MAX_PROFILES 16

static char *tasks[MAX_PROFILES];
static unsigned int nr_profiles;
module_param_array(tasks, charp, &nr_profiles, 0444);
MODULE_PARM_DESC(tasks, "NAME:INSTRUCTIONS:REFERENCES:MISSES in 1000 cycles, for names that start so; 0 instructions for the usual rates");

static struct rig_profile profiles[MAX_PROFILES];
static struct tracepoint *sched_switch;

static void on_switch(void *data, bool preempt, struct task_struct *prev, struct task_struct *next,
		      unsigned int prev_state)
{
	const struct rig_profile *profile = profiles;

	while (profile < profiles + nr_profiles && !str_has_prefix(next->comm, profile->comm))
		profile++;
	rig_run_profile(profile < profiles + nr_profiles ? profile : NULL);
}

static void hook_switch(struct tracepoint *tracepoint, void *data)
{
	/* Last, so that other probes still see the rates of the task that is leaving. */
	if (!strcmp(tracepoint->name, "sched_switch") &&
	    !tracepoint_probe_register_prio(tracepoint, on_switch, NULL, INT_MIN))
		sched_switch = tracepoint;
}

int rig_tasks_init(void)
{
	for (unsigned int i = 0; i < nr_profiles; i++) {
		unsigned long *mix = profiles[i].per_kcycle;

		mix[RIG_CYCLES] = 1000;
		if (sscanf(tasks[i], "%15[^:]:%lu:%lu:%lu", profiles[i].comm, &mix[RIG_INSTRUCTIONS],
			   &mix[RIG_LLC_REFERENCES], &mix[RIG_LLC_MISSES]) != 4)
			return -EINVAL;
	}
	if (nr_profiles)
		for_each_kernel_tracepoint(hook_switch, NULL);
	return nr_profiles && !sched_switch ? -ENOENT : 0;
}

void rig_tasks_exit(void)
{
	if (sched_switch)
		tracepoint_probe_unregister(sched_switch, on_switch, NULL);
}
