// SPDX-License-Identifier: GPL-2.0-or-later
/* The module's measurement of frequency, with APERF and MPERF simulated, since no guest can read them. */

#include "core/clock.h"
#include "tap.h"

constexpr u32 BASE_KHZ = 2300000;

struct cpu {
	struct kwatt_clock clock;
	u64 aperf, mperf;
};

static struct cpu start_at(u64 aperf, u64 mperf)
{
	struct cpu cpu = { .aperf = aperf, .mperf = mperf };

	kwatt_clock_start(&cpu.clock, (struct kwatt_clock_reading){ aperf, mperf, BASE_KHZ });
	return cpu;
}

static u32 run(struct cpu *cpu, u64 us, u64 khz)
{
	cpu->aperf += us * khz / 1000;
	cpu->mperf += us * BASE_KHZ / 1000;
	return kwatt_clock_measure(&cpu->clock, (struct kwatt_clock_reading){ cpu->aperf, cpu->mperf, BASE_KHZ });
}

static void a_tick_gives_its_frequency_also_across_a_wrap(void)
{
	struct cpu cpu = start_at(-20000000, -30000000);

	for (u32 khz = 400000; khz <= 6000000; khz += 350000) {
		u32 measured_khz = run(&cpu, 4000, khz);

		expect_near(measured_khz, khz, 1);
	}
}

static void short_bursts_add_up_to_their_mean(void)
{
	struct cpu cpu = start_at(0, 0);
	u32 first_khz = run(&cpu, 50, 1000000), both_khz = run(&cpu, 50, 4000000);

	expect(!first_khz, "50 us was enough");
	expect_near(both_khz, 2500000, 1);
}

static void a_register_that_is_reset_spoils_no_measurement(void)
{
	for (int which = 0; which < 2; which++) {
		struct cpu cpu = start_at(1ULL << 50, 1ULL << 50);

		*(which ? &cpu.aperf : &cpu.mperf) = 0;
		u32 spoilt_khz = run(&cpu, 4000, 3000000), next_khz = run(&cpu, 4000, 3000000);
		expect(!spoilt_khz, "it gave %u kHz", spoilt_khz);
		expect_near(next_khz, 3000000, 1);
	}
}

int main(void)
{
	run_test(a_tick_gives_its_frequency_also_across_a_wrap);
	run_test(short_bursts_add_up_to_their_mean);
	run_test(a_register_that_is_reset_spoils_no_measurement);
	return tap_finish();
}
