/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_PMU_H
#define KWATT_PMU_H

int kwatt_pmu_init(void);
void kwatt_pmu_exit(void);

#endif /* KWATT_PMU_H */
