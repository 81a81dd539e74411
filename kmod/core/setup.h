/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_SETUP_H
#define KWATT_SETUP_H

#include "core/config.h"

/* All of these need the meter's lock. */
struct kwatt_config *kwatt_config_create(const struct kwatt_model *model, const struct kwatt_recording *recording,
					 const struct kwatt_os_ops *os, const struct cpumask *online,
					 struct kwatt_reason *why);
void kwatt_config_free(struct kwatt_config *config);
int kwatt_config_open_cpu(struct kwatt_config *config, int cpu, struct kwatt_reason *why);
void kwatt_config_count_cpus(struct kwatt_config *config);

#endif /* KWATT_SETUP_H */
