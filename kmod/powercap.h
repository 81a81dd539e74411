/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_POWERCAP_H
#define KWATT_POWERCAP_H

int kwatt_powercap_init(void);
void kwatt_powercap_exit(void);

#endif /* KWATT_POWERCAP_H */
