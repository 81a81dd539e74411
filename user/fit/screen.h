/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_SCREEN_H
#define KWATT_SCREEN_H

#include "fit/dataset.h"

/* Each takes out of the dataset what would teach a model something false, and adds a note. */
[[nodiscard]]
bool screen_rising_columns(struct dataset *dataset, bool named, GError **error);
void screen_readings(struct dataset *dataset);

#endif /* KWATT_SCREEN_H */
