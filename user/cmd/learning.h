/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_LEARNING_H
#define KWATT_LEARNING_H

#include "cmd/cmd.h"

[[nodiscard]]
bool learning_serve(bool replaces_saved, GError **error);

#endif /* KWATT_LEARNING_H */
