// The `everyday` kernels in plain CUDA C. Each takes a size, its inputs and its outputs, as in everyday.c.

#define KERNEL extern "C" __global__ void
#define IN(type) const type *__restrict__
#define OUT(type) type *__restrict__
#define INDEX(axis) (int)(blockIdx.axis * blockDim.axis + threadIdx.axis)

KERNEL forces(int n, IN(float) x, IN(float) y, IN(float) z, OUT(float) out) {
    const int own = INDEX(x);
    if (own >= n) return;
    float force = 0;
    for (int other = 0; other < n; other++) {
        const float dx = x[other] - x[own], dy = y[other] - y[own], dz = z[other] - z[own];
        const float r2 = dx * dx + dy * dy + dz * dz, s = r2 + 0.03f;
        const float strength = 1.0f / (s * sqrtf(s)) - (0.27f + r2 * (-0.075f + r2 * 0.011f));
        force += (r2 < 0.5f ? strength : 0.0f) * dx;
    }
    out[own] = force;
}

KERNEL product(int n, IN(float) a, IN(float) b, OUT(float) c) {
    const int x = INDEX(x), y = INDEX(y);
    if (x >= n || y >= n) return;
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[y * n + k] * b[k * n + x];
    c[y * n + x] = sum;
}

KERNEL blur(int n, IN(float) in, IN(float) weights, OUT(float) out) {
    const int x = INDEX(x), y = INDEX(y);
    if (x >= n || y >= n) return;
    float sum = 0;
    for (int down = 0; down < 5; down++)
        for (int right = 0; right < 5; right++) sum += weights[down * 5 + right] * in[(y + down) * (n + 4) + x + right];
    out[y * n + x] = sum;
}

KERNEL mandelbrot(int n, OUT(unsigned) out) {
    const int column = INDEX(x), row = INDEX(y);
    if (column >= n || row >= n) return;
    const float real = column * (3.0f / n) - 2.0f, imaginary = row * (2.0f / n) - 1.0f;
    float x = 0, y = 0;
    unsigned steps = 0;
    for (; steps < 256 && x * x + y * y <= 4.0f; steps++) {
        const float next_x = x * x - y * y + real;
        y = 2.0f * x * y + imaginary;
        x = next_x;
    }
    out[row * n + column] = steps;
}

KERNEL stencil3(int n, IN(double) in, OUT(double) out) {
    const int x = INDEX(x), y = INDEX(y), z = INDEX(z);
    if (x >= n || y >= n || z >= n) return;
    const int line = n + 2, plane = line * line, own = (z + 1) * plane + (y + 1) * line + x + 1;
    const double around = in[own - 1] + in[own + 1] + in[own - line] + in[own + line] + in[own - plane] + in[own + plane];
    out[(z * n + y) * n + x] = 0.4 * in[own] + 0.1 * around;
}

KERNEL pair_mass(int n, IN(double) pt, IN(double) eta, IN(double) phi, OUT(double) mass) {
    const int i = INDEX(x);
    if (i < n) mass[i] = sqrt(2.0 * pt[i] * (cosh(eta[i]) - cos(phi[i])));
}

KERNEL transpose(int n, IN(float) in, OUT(float) out) {
    const int x = INDEX(x), y = INDEX(y);
    if (x < n && y < n) out[y * n + x] = in[x * n + y];
}

KERNEL select_above(int n, IN(float) in, OUT(float) kept, unsigned *length) {
    const int i = INDEX(x);
    if (i < n && in[i] > 0.5f) kept[atomicAdd(length, 1u)] = in[i];
}
