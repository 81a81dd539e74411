/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_ESTIMATES_H
#define KWATT_ESTIMATES_H

#include "model/predict.h"

void estimates_print(const struct trace *trace, const struct prediction *predictions);

#endif /* KWATT_ESTIMATES_H */
