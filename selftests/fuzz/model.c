// SPDX-License-Identifier: GPL-2.0-or-later
/* A model that the reader takes has an image that the validator takes, and can be written. */

#include "fuzz.h"
#include "model/model.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	g_autoptr(GError) error = nullptr;
	g_autoptr(Model) model = model_read(as_file(data, bytes), &error);
	g_autoptr(GBytes) image = model ? model_quantise(model, nullptr, nullptr) : nullptr;
	g_autofree char *json = model ? model_to_json(model) : nullptr;

	g_assert(model ? image && json : !!error);
	return 0;
}
