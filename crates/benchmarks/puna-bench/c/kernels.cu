// The hand-written CUDA baselines.

extern "C" __global__ void triad(double scalar, const double2 *__restrict__ b, const double2 *__restrict__ c,
                                 double2 *__restrict__ a) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    const double2 from_b = b[i], from_c = c[i];
    double2 result;
    result.x = fma(scalar, from_c.x, from_b.x);
    result.y = fma(scalar, from_c.y, from_b.y);
    a[i] = result;
}

__device__ double warp_sum(double value) {
    for (int distance = 16; distance > 0; distance /= 2) value += __shfl_down_sync(0xffffffffu, value, distance);
    return value;
}

extern "C" __global__ void dot(unsigned pairs, const double2 *__restrict__ a, const double2 *__restrict__ b,
                               double *total) {
    __shared__ double of_warp[32];
    double sum = 0;
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < pairs; i += gridDim.x * blockDim.x) {
        const double2 from_a = a[i], from_b = b[i];
        sum = fma(from_a.x, from_b.x, fma(from_a.y, from_b.y, sum));
    }
    sum = warp_sum(sum);
    if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x < 32) {
        sum = warp_sum(threadIdx.x < blockDim.x / 32 ? of_warp[threadIdx.x] : 0);
        if (threadIdx.x == 0) atomicAdd(total, sum);
    }
}

// A neighbour beyond the edge is the nearest cell inside.
extern "C" __global__ void stencil(unsigned n, const float *__restrict__ in, float *__restrict__ out) {
    const unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    const unsigned i = y * n + x;
    const float above = in[y > 0 ? i - n : i], below = in[y + 1 < n ? i + n : i];
    const float left = in[x > 0 ? i - 1 : i], right = in[x + 1 < n ? i + 1 : i];
    out[i] = 0.5f * in[i] + 0.125f * (above + below + left + right);
}

// The twins of the algorithms' kernels, for whole tiles. Each of 256 threads takes 16 elements, in order.

struct Run {
    uint4 fours[4];
};

// The sum of the runs of this thread and of the block's earlier ones.
__device__ unsigned sum_so_far(const Run &run) {
    __shared__ unsigned of_warp[8];
    unsigned sum = 0;
    for (const uint4 &four : run.fours) sum += four.x + four.y + four.z + four.w;
    for (unsigned distance = 1; distance < 32; distance *= 2) {
        const unsigned earlier = __shfl_up_sync(0xffffffffu, sum, distance);
        if (threadIdx.x % 32 >= distance) sum += earlier;
    }
    if (threadIdx.x % 32 == 31) of_warp[threadIdx.x / 32] = sum;
    __syncthreads();
    for (unsigned warp = 0; warp < 7; warp++) sum += warp < threadIdx.x / 32 ? of_warp[warp] : 0;
    return sum;
}

extern "C" __global__ void reduce_tiles(const Run *__restrict__ in, unsigned *__restrict__ totals) {
    const unsigned sum = sum_so_far(in[blockIdx.x * 256 + threadIdx.x]);
    if (threadIdx.x == 255) totals[blockIdx.x] = sum;
}

extern "C" __global__ void scan_tiles(const Run *__restrict__ in, const unsigned *__restrict__ running_totals,
                                      Run *__restrict__ out) {
    Run run = in[blockIdx.x * 256 + threadIdx.x];
    const unsigned end = sum_so_far(run) + (blockIdx.x > 0 ? running_totals[blockIdx.x - 1] : 0);
    unsigned sum = end;
    for (const uint4 &four : run.fours) sum -= four.x + four.y + four.z + four.w;
    for (uint4 &four : run.fours) sum = four.w += four.z += four.y += four.x += sum;
    out[blockIdx.x * 256 + threadIdx.x] = run;
}
