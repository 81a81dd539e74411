/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_POWERCAP_H
#define KWATT_POWERCAP_H

#ifdef CONFIG_POWERCAP
int kwatt_powercap_init(void);
void kwatt_powercap_exit(void);
#else
static inline int kwatt_powercap_init(void) { return 0; }
static inline void kwatt_powercap_exit(void) {}
#endif

#endif /* KWATT_POWERCAP_H */
