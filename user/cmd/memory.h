/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_MEMORY_H
#define KWATT_MEMORY_H

void memory_init(void);

#endif /* KWATT_MEMORY_H */
