// The steps of the `euler` example in a box with walls: the same passes over the same layout.

#include <math.h>
#include <stddef.h>

enum { SIDE = 16, LAST = SIDE - 1, CELLS = SIDE * SIDE };
enum { TOP, BOTTOM, LEFT, RIGHT };
static const double GAMMA = 1.4, COURANT = 0.9;

typedef double State[4];

static inline double larger(double a, double b) { return a > b ? a : b; }

// Works in columns, one for each quantity, so that every loop vectorises across cells. Each face is done once.
static double flow_within(const State *restrict cells, State *restrict gains) {
    _Alignas(64) double q[4][CELLS], flux[2][4][CELLS], speed[2][CELLS], down[4][CELLS + SIDE], across[4][CELLS + 8];
    double fastest = 0;
    #pragma omp simd reduction(max : fastest)
    for (int c = 0; c < CELLS; c++) {
        double density = cells[c][0], my = cells[c][1], mx = cells[c][2], energy = cells[c][3];
        double volume = 1 / density, v = my * volume, u = mx * volume;
        double pressure = (GAMMA - 1) * (energy - 0.5 * (my * v + mx * u)), sound = sqrt(GAMMA * pressure * volume);
        q[0][c] = density, q[1][c] = my, q[2][c] = mx, q[3][c] = energy;
        flux[0][0][c] = my, flux[0][1][c] = my * v + pressure, flux[0][2][c] = mx * v, flux[0][3][c] = (energy + pressure) * v;
        flux[1][0][c] = mx, flux[1][1][c] = my * u, flux[1][2][c] = mx * u + pressure, flux[1][3][c] = (energy + pressure) * u;
        speed[0][c] = fabs(v) + sound, speed[1][c] = fabs(u) + sound;
        fastest = larger(fastest, speed[0][c] + speed[1][c]);
    }
    // Element `c` of `down` and `across` is the face before cell `c`.
    #pragma omp simd
    for (int c = SIDE; c < CELLS; c++) {
        double s = larger(speed[0][c - SIDE], speed[0][c]);
        for (int k = 0; k < 4; k++) down[k][c] = 0.5 * (flux[0][k][c - SIDE] + flux[0][k][c] - s * (q[k][c] - q[k][c - SIDE]));
    }
    #pragma omp simd
    for (int c = 1; c < CELLS; c++) {
        double s = larger(speed[1][c - 1], speed[1][c]);
        for (int k = 0; k < 4; k++) across[k][c] = 0.5 * (flux[1][k][c - 1] + flux[1][k][c] - s * (q[k][c] - q[k][c - 1]));
    }
    for (int k = 0; k < 4; k++) {
        for (int x = 0; x < SIDE; x++) down[k][x] = down[k][CELLS + x] = 0;
        for (int y = 0; y <= SIDE; y++) across[k][y * SIDE] = 0;
    }
    #pragma omp simd
    for (int c = 0; c < CELLS; c++)
        for (int k = 0; k < 4; k++) gains[c][k] = down[k][c] - down[k][c + SIDE] + across[k][c] - across[k][c + 1];
    return fastest;
}

static void send_halos(const State *restrict cells, State (*restrict halos)[SIDE]) {
    for (int along = 0; along < SIDE; along++)
        for (int k = 0; k < 4; k++) {
            halos[TOP][along][k] = cells[along][k];
            halos[BOTTOM][along][k] = cells[LAST * SIDE + along][k];
            halos[LEFT][along][k] = cells[along * SIDE][k];
            halos[RIGHT][along][k] = cells[along * SIDE + LAST][k];
        }
}

static inline double flow(const State q, int axis, State flux) {
    double volume = 1 / q[0], velocity = q[1 + axis] * volume;
    double pressure = (GAMMA - 1) * (q[3] - 0.5 * (q[1] * q[1] + q[2] * q[2]) * volume);
    flux[0] = q[1 + axis], flux[3] = (q[3] + pressure) * velocity;
    flux[1 + axis] = q[1 + axis] * velocity + pressure, flux[2 - axis] = q[2 - axis] * velocity;
    return fabs(velocity) + sqrt(GAMMA * pressure * volume);
}

// At a wall, `beyond` is `own`, and is mirrored here.
static inline __attribute__((always_inline)) void flow_between(int side, int is_wall, const State *own, const State *beyond, State *restrict gains) {
    const int axis = side / 2;
    const double mirror = is_wall ? -1 : 1, inwards = side % 2 ? -1 : 1;
    for (int along = 0; along < SIDE; along++) {
        State other = {beyond[along][0], beyond[along][1], beyond[along][2], beyond[along][3]}, own_flux, other_flux;
        other[1 + axis] *= mirror;
        double s = larger(flow(own[along], axis, own_flux), flow(other, axis, other_flux));
        for (int k = 0; k < 4; k++)
            gains[along][k] = 0.5 * (inwards * (own_flux[k] + other_flux[k]) - s * (own[along][k] - other[k]));
    }
}

static void advance(double ratio, const State *restrict within, const State (*restrict between)[SIDE], State *restrict cells) {
    for (int c = 0; c < CELLS; c++)
        for (int k = 0; k < 4; k++) cells[c][k] += ratio * within[c][k];
    for (int along = 0; along < SIDE; along++)
        for (int k = 0; k < 4; k++) {
            cells[along][k] += ratio * between[TOP][along][k];
            cells[LAST * SIDE + along][k] += ratio * between[BOTTOM][along][k];
        }
    for (int along = 0; along < SIDE; along++)
        for (int k = 0; k < 4; k++) {
            cells[along * SIDE][k] += ratio * between[LEFT][along][k];
            cells[along * SIDE + LAST][k] += ratio * between[RIGHT][along][k];
        }
}

// There are `n` by `n` patches.
void euler_steps(size_t steps, size_t n, State (*cells)[CELLS], State (*within)[CELLS], State (*halos)[4][SIDE], State (*between)[4][SIDE]) {
    for (size_t step = 0; step < steps; step++) {
        double fastest = 0;
        #pragma omp parallel
        {
            #pragma omp for reduction(max : fastest)
            for (size_t patch = 0; patch < n * n; patch++) {
                fastest = larger(fastest, flow_within(cells[patch], within[patch]));
                send_halos(cells[patch], halos[patch]);
            }
            #pragma omp for nowait
            for (size_t patch = 0; patch < n * n; patch++) {
                const size_t row = patch / n, column = patch % n, next[4] = {patch - n, patch + n, patch - 1, patch + 1};
                const int is_wall[4] = {row == 0, row == n - 1, column == 0, column == n - 1};
                #pragma GCC unroll 4
                for (int side = 0; side < 4; side++) {
                    const State *own = halos[patch][side];
                    flow_between(side, is_wall[side], own, is_wall[side] ? own : halos[next[side]][side ^ 1], between[patch][side]);
                }
                advance(COURANT / fastest, within[patch], between[patch], cells[patch]);
            }
        }
    }
}
