// SPDX-License-Identifier: GPL-2.0-or-later

#include "progress.h"

void (*progress_shown)(const char *what, double done, double total);
