// The baselines that are built with -O3 -march=native -fopenmp.

#include <omp.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

void empty_regions(size_t count) {
    for (size_t region = 0; region < count; region++) {
        #pragma omp parallel
        __asm__ volatile("");
    }
}

void copy(size_t n, const double *restrict a, double *restrict c) {
    #pragma omp parallel for simd
    for (size_t i = 0; i < n; i++) c[i] = a[i];
}

void triad(size_t n, double scalar, const double *restrict b, const double *restrict c, double *restrict a) {
    #pragma omp parallel for simd
    for (size_t i = 0; i < n; i++) a[i] = b[i] + scalar * c[i];
}

double global_scalar = 0.5;

void triad_serial(size_t n, const double *restrict b, const double *restrict c, double *restrict a) {
    const double scalar = global_scalar;
    #pragma omp simd
    for (size_t i = 0; i < n; i++) a[i] = b[i] + scalar * c[i];
}

// A neighbour beyond the edge is the nearest cell inside.
void stencil(size_t n, const float *restrict in, float *restrict out) {
    #pragma omp parallel for
    for (size_t y = 0; y < n; y++) {
        const float *row = in + y * n;
        const float *above = y > 0 ? row - n : row;
        const float *below = y + 1 < n ? row + n : row;
        float *result = out + y * n;
        result[0] = 0.5f * row[0] + 0.125f * (above[0] + below[0] + row[0] + row[1]);
        #pragma omp simd
        for (size_t x = 1; x < n - 1; x++)
            result[x] = 0.5f * row[x] + 0.125f * (above[x] + below[x] + row[x - 1] + row[x + 1]);
        result[n - 1] = 0.5f * row[n - 1] + 0.125f * (above[n - 1] + below[n - 1] + row[n - 2] + row[n - 1]);
    }
}

void histogram(size_t n, const uint32_t *restrict keys, uint32_t *restrict bins) {
    memset(bins, 0, 256 * sizeof *bins);
    #pragma omp parallel for reduction(+ : bins[:256])
    for (size_t i = 0; i < n; i++) bins[keys[i] >> 24]++;
}

void scan(size_t n, const uint32_t *restrict in, uint32_t *restrict out) {
    uint32_t totals[omp_get_max_threads()];
    #pragma omp parallel
    {
        const size_t thread = omp_get_thread_num(), threads = omp_get_num_threads();
        const size_t start = n * thread / threads, end = n * (thread + 1) / threads;
        uint32_t total = 0;
        #pragma omp simd reduction(+ : total)
        for (size_t i = start; i < end; i++) total += in[i];
        totals[thread] = total;
        #pragma omp barrier
        uint32_t running = 0;
        for (size_t earlier = 0; earlier < thread; earlier++) running += totals[earlier];
        #pragma omp simd reduction(inscan, + : running)
        for (size_t i = start; i < end; i++) {
            running += in[i];
            #pragma omp scan inclusive(running)
            out[i] = running;
        }
    }
}

/* Each thread sweeps its share of every plane, so that all six arrays are streams. */
void solve_lines(size_t side, const double *const system[4], double *restrict ratios, double *restrict x) {
    const double *restrict lower = system[0], *restrict diagonal = system[1];
    const double *restrict upper = system[2], *restrict right = system[3];
    const size_t plane = side * side;
    #pragma omp parallel
    {
        const size_t threads = omp_get_num_threads(), thread = omp_get_thread_num();
        const size_t first = plane * thread / threads, end = plane * (thread + 1) / threads;
        for (size_t at = first; at < end; at++) {
            const double scale = 1.0 / diagonal[at];
            ratios[at] = upper[at] * scale;
            x[at] = right[at] * scale;
        }
        for (size_t k = 1; k < side; k++) {
            #pragma omp simd
            for (size_t at = k * plane + first; at < k * plane + end; at++) {
                const double scale = 1.0 / (diagonal[at] - lower[at] * ratios[at - plane]);
                ratios[at] = upper[at] * scale;
                x[at] = (right[at] - lower[at] * x[at - plane]) * scale;
            }
        }
        for (size_t k = side - 1; k-- > 0;) {
            #pragma omp simd
            for (size_t at = k * plane + first; at < k * plane + end; at++) x[at] -= ratios[at] * x[at + plane];
        }
    }
}

enum { KEYS = 256 };

void rank_keys(size_t segments, const uint32_t *offsets, const uint32_t *restrict keys, uint32_t *restrict ranks) {
    #pragma omp parallel for schedule(dynamic, 64)
    for (size_t segment = 0; segment < segments; segment++) {
        const size_t first = offsets[segment], end = offsets[segment + 1];
        uint32_t next[KEYS] = {0}, total = 0;
        for (size_t at = first; at < end; at++) next[keys[at]]++;
        #pragma GCC unroll 8
        for (size_t key = 0; key < KEYS; key++) {
            const uint32_t count = next[key];
            next[key] = total;
            total += count;
        }
        for (size_t at = first; at < end; at++) ranks[at] = next[keys[at]]++;
    }
}

/* `offsets` has room for `groups + 2` numbers. Counting two places ahead leaves the groups' starts in it at the end. */
void group_by_key(size_t n, const uint32_t *restrict keys, size_t groups, uint32_t *restrict offsets, uint32_t *restrict order) {
    for (size_t group = 0; group < groups + 2; group++) offsets[group] = 0;
    for (size_t at = 0; at < n; at++) offsets[keys[at] + 2]++;
    for (size_t group = 2; group < groups + 2; group++) offsets[group] += offsets[group - 1];
    for (size_t at = 0; at < n; at++) order[offsets[keys[at] + 1]++] = at;
}
