// The baselines of the `everyday` rows, which get -ffast-math. Each takes a size, its inputs and its outputs.

#include <math.h>
#include <stddef.h>
#include <stdint.h>

void forces(size_t n, const float *restrict x, const float *restrict y, const float *restrict z, float *restrict out) {
    #pragma omp parallel for
    for (size_t own = 0; own < n; own++) {
        float force = 0;
        for (size_t other = 0; other < n; other++) {
            const float dx = x[other] - x[own], dy = y[other] - y[own], dz = z[other] - z[own];
            const float squared = dx * dx + dy * dy + dz * dz, softened = squared + 0.03f;
            const float strength = 1.0f / (softened * sqrtf(softened)) - (0.27f + squared * (-0.075f + squared * 0.011f));
            force += (squared < 0.5f ? strength : 0.0f) * dx;
        }
        out[own] = force;
    }
}

// The loop along a row is innermost, so that it vectorises.
void product(size_t n, const float *restrict a, const float *restrict b, float *restrict c) {
    #pragma omp parallel for
    for (size_t row = 0; row < n; row++) {
        for (size_t column = 0; column < n; column++) c[row * n + column] = 0;
        for (size_t k = 0; k < n; k++)
            for (size_t column = 0; column < n; column++) c[row * n + column] += a[row * n + k] * b[k * n + column];
    }
}

// The input has a halo of two cells.
void blur(size_t n, const float *restrict in, const float *restrict weights, float *restrict out) {
    #pragma omp parallel for
    for (size_t row = 0; row < n; row++) {
        for (size_t column = 0; column < n; column++) {
            float sum = 0;
            #pragma GCC unroll 5
            for (int down = 0; down < 5; down++) {
                #pragma GCC unroll 5
                for (int right = 0; right < 5; right++)
                    sum += weights[down * 5 + right] * in[(row + down) * (n + 4) + column + right];
            }
            out[row * n + column] = sum;
        }
    }
}

void mandelbrot(size_t n, uint32_t *restrict out) {
    #pragma omp parallel for schedule(dynamic)
    for (size_t row = 0; row < n; row++) {
        for (size_t column = 0; column < n; column++) {
            const float real = column * (3.0f / n) - 2.0f, imaginary = row * (2.0f / n) - 1.0f;
            float x = 0, y = 0;
            uint32_t steps = 0;
            for (; steps < 256 && x * x + y * y <= 4.0f; steps++) {
                const float next_x = x * x - y * y + real;
                y = 2.0f * x * y + imaginary;
                x = next_x;
            }
            out[row * n + column] = steps;
        }
    }
}

// The input has a halo of one cell.
void stencil3(size_t n, const double *restrict in, double *restrict out) {
    const size_t line = n + 2, plane = line * line;
    #pragma omp parallel for
    for (size_t z = 0; z < n; z++) {
        for (size_t y = 0; y < n; y++) {
            const double *row = in + (z + 1) * plane + (y + 1) * line + 1;
            for (size_t x = 0; x < n; x++) {
                const double around = row[x - 1] + row[x + 1] + row[x - line] + row[x + line] + row[x - plane] + row[x + plane];
                out[(z * n + y) * n + x] = 0.4 * row[x] + 0.1 * around;
            }
        }
    }
}

void pair_mass(size_t n, const double *restrict pt, const double *restrict eta, const double *restrict phi,
               double *restrict mass) {
    #pragma omp parallel for simd
    for (size_t pair = 0; pair < n; pair++) mass[pair] = sqrt(2.0 * pt[pair] * (cosh(eta[pair]) - cos(phi[pair])));
}

enum { TILE = 32 };

// `n` is a multiple of the tile.
void transpose(size_t n, const float *restrict in, float *restrict out) {
    #pragma omp parallel for
    for (size_t top = 0; top < n; top += TILE)
        for (size_t left = 0; left < n; left += TILE)
            for (size_t row = top; row < top + TILE; row++)
                for (size_t column = left; column < left + TILE; column++) out[row * n + column] = in[column * n + row];
}

// One thread, with no branch to mispredict.
void select_above(size_t n, const float *restrict in, float *restrict kept, uint32_t *restrict length) {
    size_t count = 0;
    for (size_t index = 0; index < n; index++) {
        kept[count] = in[index];
        count += in[index] > 0.5f;
    }
    *length = count;
}
