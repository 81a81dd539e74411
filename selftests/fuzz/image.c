// SPDX-License-Identifier: GPL-2.0-or-later
/* The validator and evaluator that the kernel runs. A seed is a model's JSON, which a mutation turns into its image. */

#include "extremes.h"
#include "fuzz.h"
#include "model/model.h"

static GBytes *image_of(const uint8_t *data, size_t bytes)
{
	g_autoptr(Model) model = bytes && data[0] == '{' ? model_read(as_file(data, bytes), nullptr) : nullptr;

	return model ? model_quantise(model, nullptr, nullptr) : g_bytes_new(data, bytes);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t bytes, size_t room, unsigned int seed)
{
	g_autoptr(GBytes) image = image_of(data, bytes);

	bytes = MIN(g_bytes_get_size(image), room);
	if (bytes)
		memcpy(data, g_bytes_get_data(image, nullptr), bytes);
	/* Nearly every change of size is refused at once. */
	return LLVMFuzzerMutate(data, bytes, seed % 16 && bytes ? bytes : room);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	g_autoptr(GBytes) image = image_of(data, bytes);

	run_at_extremes(g_bytes_get_data(image, nullptr), g_bytes_get_size(image));
	return 0;
}
