// SPDX-License-Identifier: GPL-2.0-or-later
/* From a machine's facts to its likely power. Only the servers' figures and bands are fitted; docs/reference/guessing.md has the sources of the rest. */

#include "guess/guess.h"
#include "guess/server.h"

constexpr int GB_PER_CORE = 4;
/* A cloud's host has more memory than a benchmark's, and nobody sees what it really is or how full. */
constexpr int HOST_GB_PER_THREAD = 4;
constexpr int UNSEEN_HOST_BAND_PCT = 20;
constexpr int KNOWN_BOARD_BAND_PCT = 25;
constexpr int RATED_BAND_PCT = 40;
constexpr int CLASS_BAND_PCT = 50;
constexpr int BLIND_BAND_PCT = 70;
/* Voltage regulators and the power supply. */
constexpr double SUPPLY_LOSS = 1.2;

static const struct generation usual_generation = { .name = "an unknown CPU", .cores = 24, .threads_per_core = 2, .mhz = 2500 };

G_GNUC_PRINTF(4, 5)
static struct curve line(double idle_watts, double full_watts, double band_pct, const char *format, ...)
{
	struct curve curve = { "", band_pct, 2, { 0, 100 }, { idle_watts, full_watts } };
	va_list args;

	va_start(args, format);
	g_vsnprintf(curve.origin, sizeof(curve.origin), format, args);
	va_end(args);
	return curve;
}

static struct curve fitted_curve(const struct server *server)
{
	const struct server_fit *fit = &server_fits[!!server->processor.generation];
	struct curve curve = { .band_pct = fit->band_pct, .count = SERVER_LOADS };

	memcpy(curve.load_pct, server_loads_pct, sizeof(server_loads_pct));
	server_watts(server, fit, curve.watts);
	return curve;
}

/* What is not known is taken to be usual for the CPU. */
static struct curve guess_server(const struct facts *f, struct processor p)
{
	const struct generation *g = p.generation ?: &usual_generation;
	struct server s = { p, f->chips ?: 1, f->cores, f->threads, f->mhz ?: p.mhz > 0 ? p.mhz : g->mhz, f->memory_gb };

	s.cores = s.cores ?: s.threads ? ceil(s.threads / g->threads_per_core) : s.chips * (p.cores > 0 ? p.cores : p.small_socket ? 4 : g->cores);
	s.threads = s.threads ?: s.cores * g->threads_per_core;
	s.memory_gb = s.memory_gb ?: GB_PER_CORE * s.cores;
	struct curve curve = fitted_curve(&s);
	g_snprintf(curve.origin, sizeof(curve.origin), "guessed for a server with %.0f x %s, %.0f cores at %.0f MHz and %.0f GB", s.chips,
		   g->name, s.cores, s.mhz, s.memory_gb);
	return curve;
}

/* Its threads' share of the host, idle power included. The chips and cores that a guest sees are made up. */
static struct curve guess_guest(const struct facts *f, struct processor p)
{
	const struct generation *g = p.generation ?: &usual_generation;
	double chips = p.small_socket || g->maker == MAKER_ARM ? 1 : 2, cores = chips * (p.cores > 0 ? p.cores : p.small_socket ? 8 : g->cores);
	double threads = cores * g->threads_per_core;
	struct curve curve = fitted_curve(&(struct server){ p, chips, cores, threads, p.mhz > 0 ? p.mhz : g->mhz, HOST_GB_PER_THREAD * threads });

	for (guint i = 0; i < curve.count; i++)
		curve.watts[i] *= f->threads / threads;
	curve.band_pct += UNSEEN_HOST_BAND_PCT;
	g_snprintf(curve.origin, sizeof(curve.origin), "guessed for a VM with %d of the %.0f threads of a host with %s", f->threads, threads, g->name);
	return curve;
}

static struct curve guess_board(const struct facts *f)
{
	static const struct {
		const char *compatible, *name;
		double idle_watts, full_watts;
	} boards[] = {
		{ "brcm,bcm2711", "Raspberry Pi 4", 2.29, 6.82 },
		{ "brcm,bcm2712", "Raspberry Pi 5", 4.40, 7.86 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(boards); i++) {
		if (strstr(f->board, boards[i].compatible))
			return line(boards[i].idle_watts, boards[i].full_watts, KNOWN_BOARD_BAND_PCT, "guessed for a %s", boards[i].name);
	}
	return line(1.5 + 0.25 * f->threads, 1.5 + 1.25 * f->threads, BLIND_BAND_PCT, "guessed for an unknown board with %d cores (%.*s)",
		    f->threads, (int)strcspn(f->board, " "), f->board);
}

/* Under full load the CPU draws what it is rated at. A laptop's screen is on, and a graphics card is not counted. */
static struct curve guess_computer(const struct facts *f, bool laptop)
{
	double rated_watts = f->rated_watts ?: processor_rated_watts(f->cpu, laptop);
	double rest_watts = laptop ? 4 : 10 + 0.15 * rated_watts;

	return line(rest_watts + 0.1 * rated_watts, rest_watts + SUPPLY_LOSS * rated_watts, f->rated_watts ? RATED_BAND_PCT : CLASS_BAND_PCT,
		    "guessed for a %s with a CPU of %g W, by %s", laptop ? "laptop" : "desktop", rated_watts, f->rated_watts ? "RAPL" : "its name");
}

struct curve guess_curve(const struct facts *facts)
{
	struct processor p = processor_parse(facts->cpu);
	bool server_chip = p.generation && !p.small_socket;

	if (facts->chassis == CHASSIS_VIRTUAL)
		return guess_guest(facts, p);
	if (facts->board[0] && !server_chip)
		return guess_board(facts);
	if (facts->chassis == CHASSIS_LAPTOP || (facts->chassis != CHASSIS_SERVER && !server_chip && facts->chips < 2))
		return guess_computer(facts, facts->chassis == CHASSIS_LAPTOP);
	return guess_server(facts, p);
}
