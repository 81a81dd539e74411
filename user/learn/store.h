/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_STORE_H
#define KWATT_STORE_H

#include "fit/dataset.h"

constexpr size_t STORE_MOST_WINDOWS = 6000;
constexpr size_t STORE_MOST_ROWS = 16000;

struct trace *store_thin(const struct dataset *dataset);

#endif /* KWATT_STORE_H */
