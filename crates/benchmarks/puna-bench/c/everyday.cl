// The `everyday` kernels in plain OpenCL C. Each takes a size, its inputs and its outputs, as in everyday.c.

#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define IN(type) global const type *restrict
#define OUT(type) global type *restrict

kernel void forces(int n, IN(float) x, IN(float) y, IN(float) z, OUT(float) out) {
    const int own = get_global_id(0);
    float force = 0;
    for (int other = 0; other < n; other++) {
        const float dx = x[other] - x[own], dy = y[other] - y[own], dz = z[other] - z[own];
        const float r2 = dx * dx + dy * dy + dz * dz, s = r2 + 0.03f;
        const float strength = 1.0f / (s * sqrt(s)) - (0.27f + r2 * (-0.075f + r2 * 0.011f));
        force += (r2 < 0.5f ? strength : 0.0f) * dx;
    }
    out[own] = force;
}

kernel void product(int n, IN(float) a, IN(float) b, OUT(float) c) {
    const int x = get_global_id(0), y = get_global_id(1);
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[y * n + k] * b[k * n + x];
    c[y * n + x] = sum;
}

kernel void blur(int n, IN(float) in, IN(float) weights, OUT(float) out) {
    const int x = get_global_id(0), y = get_global_id(1);
    float sum = 0;
    for (int down = 0; down < 5; down++)
        for (int right = 0; right < 5; right++) sum += weights[down * 5 + right] * in[(y + down) * (n + 4) + x + right];
    out[y * n + x] = sum;
}

kernel void mandelbrot(int n, OUT(uint) out) {
    const int column = get_global_id(0), row = get_global_id(1);
    const float2 c = (float2)(column * (3.0f / n) - 2.0f, row * (2.0f / n) - 1.0f);
    float x = 0, y = 0;
    uint steps = 0;
    for (; steps < 256 && x * x + y * y <= 4.0f; steps++) {
        const float next_x = x * x - y * y + c.x;
        y = 2.0f * x * y + c.y;
        x = next_x;
    }
    out[row * n + column] = steps;
}

kernel void stencil3(int n, IN(double) in, OUT(double) out) {
    const int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    const int line = n + 2, plane = line * line, own = (z + 1) * plane + (y + 1) * line + x + 1;
    const double around = in[own - 1] + in[own + 1] + in[own - line] + in[own + line] + in[own - plane] + in[own + plane];
    out[(z * n + y) * n + x] = 0.4 * in[own] + 0.1 * around;
}

kernel void pair_mass(int n, IN(double) pt, IN(double) eta, IN(double) phi, OUT(double) mass) {
    const int i = get_global_id(0);
    mass[i] = sqrt(2.0 * pt[i] * (cosh(eta[i]) - cos(phi[i])));
}

kernel void transpose(int n, IN(float) in, OUT(float) out) {
    const int x = get_global_id(0), y = get_global_id(1);
    out[y * n + x] = in[x * n + y];
}

kernel void select_above(int n, IN(float) in, OUT(float) kept, global uint *length) {
    const float value = in[get_global_id(0)];
    if (value > 0.5f) kept[atomic_inc(length)] = value;
}
