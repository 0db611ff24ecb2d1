// The baselines that sum floats or call libm, which get -ffast-math as well.

#include <math.h>
#include <stddef.h>

double dot(size_t n, const double *restrict a, const double *restrict b) {
    double sum = 0;
    #pragma omp parallel for simd reduction(+ : sum)
    for (size_t i = 0; i < n; i++) sum += a[i] * b[i];
    return sum;
}

// `bodies` holds n each of x, y, z and mass; `pulls` gets n each of x, y and z.
void nbody(size_t n, float softening, const float *restrict bodies, float *restrict pulls) {
    const float *x = bodies, *y = x + n, *z = y + n, *mass = z + n;
    #pragma omp parallel for
    for (size_t i = 0; i < n; i++) {
        float ax = 0, ay = 0, az = 0;
        #pragma omp simd reduction(+ : ax, ay, az)
        for (size_t j = 0; j < n; j++) {
            const float dx = x[j] - x[i], dy = y[j] - y[i], dz = z[j] - z[i];
            const float inverse = 1.0f / sqrtf(dx * dx + dy * dy + dz * dz + softening);
            const float strength = mass[j] * inverse * inverse * inverse;
            ax += dx * strength;
            ay += dy * strength;
            az += dz * strength;
        }
        pulls[i] = ax;
        pulls[n + i] = ay;
        pulls[2 * n + i] = az;
    }
}

enum { TILE = 16 };

void matmul(size_t n, const float *restrict a, const float *restrict b, float *restrict c) {
    #pragma omp parallel for collapse(2)
    for (size_t top = 0; top < n; top += TILE) {
        for (size_t left = 0; left < n; left += TILE) {
            float sums[TILE][TILE] __attribute__((aligned(64))) = {0};
            for (size_t step = 0; step < n; step += TILE) {
                float from_a[TILE][TILE] __attribute__((aligned(64)));
                float from_b[TILE][TILE] __attribute__((aligned(64)));
                for (size_t y = 0; y < TILE; y++) {
                    #pragma omp simd
                    for (size_t x = 0; x < TILE; x++) {
                        from_a[y][x] = a[(top + y) * n + step + x];
                        from_b[y][x] = b[(step + y) * n + left + x];
                    }
                }
                for (size_t y = 0; y < TILE; y++) {
                    #pragma omp simd
                    for (size_t x = 0; x < TILE; x++) {
                        float sum = sums[y][x];
                        #pragma GCC unroll 16
                        for (size_t k = 0; k < TILE; k++) sum += from_a[y][k] * from_b[k][x];
                        sums[y][x] = sum;
                    }
                }
            }
            for (size_t y = 0; y < TILE; y++)
                for (size_t x = 0; x < TILE; x++) c[(top + y) * n + left + x] = sums[y][x];
        }
    }
}

// Sine and cosine of one argument would be fused into a sincos, which gcc does not vectorise.
void math(size_t n, const float *restrict in, float *restrict out) {
    #pragma omp parallel for simd
    for (size_t i = 0; i < n; i++) out[i] = expf(in[i]) + logf(in[i]) + sinf(in[i]) + cosf(2.0f * in[i]);
}
