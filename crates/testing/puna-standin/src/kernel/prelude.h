// What NVRTC and hiprtc give a kernel without any header, for the host's compiler.
// `__global__` and `__shared__` are left for rewrite.rs.

#define __device__
#define __host__
#define __constant__
#define __forceinline__ inline
#define __noinline__
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __launch_bounds__(threads, ...) __puna_bounds_begin threads @
// The host's compiler would keep such a value in a register across a barrier.
#define __restrict__
#define PUNA_INLINE static inline __attribute__((always_inline))

typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;

#define PUNA_VECTORS(name, T) \
    struct alignas(2 * sizeof(T)) name##2 { T x, y; }; \
    struct name##3 { T x, y, z; }; \
    struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; }; \
    PUNA_INLINE name##2 make_##name##2(T x, T y) { return {x, y}; } \
    PUNA_INLINE name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
PUNA_VECTORS(uchar, unsigned char)
PUNA_VECTORS(ushort, unsigned short)
PUNA_VECTORS(int, int)
PUNA_VECTORS(uint, unsigned)
PUNA_VECTORS(longlong, long long)
PUNA_VECTORS(ulonglong, unsigned long long)
PUNA_VECTORS(float, float)
PUNA_VECTORS(double, double)

// The interface to object.rs and grid.rs.
namespace __puna {
typedef unsigned long long u64;
enum Meeting { BARRIER, MASKED_WARP, ACTIVE_WARP, FAULT };
// The lanes that met, and what each brought. After a barrier, `values[0]` is the sum.
struct Met { u64 lanes; u64 values[64]; };
struct Launch {
    uint3 thread, block, block_size, grid_size;
    unsigned warp_size;
    void* host;
    const Met* (*meet)(void* host, Meeting meeting, u64 key, u64 value);
    bool (*loses_atomic)(void* host, const void* place, bool is_of_pcie);
};
struct Kernel {
    void (*call)(const void* const* arguments);
    const size_t* layout;
    size_t parameters, max_threads;
    char *shared_start, *shared_end;
};
}
extern "C" {
__puna::Launch __puna_launch;
alignas(16) char __puna_dynamic_shared[96 << 10];
extern char __start_puna_shared[] __attribute__((weak, visibility("hidden")));
extern char __stop_puna_shared[] __attribute__((weak, visibility("hidden")));
}

namespace __puna {
template <size_t... I> struct Indices {};
template <size_t N, size_t... I> struct Count : Count<N - 1, N - 1, I...> {};
template <size_t... I> struct Count<0, I...> : Indices<I...> {};

template <class T> constexpr size_t is_table = 0;
template <class T> constexpr size_t is_table<T* const*> = 1;

template <auto F, class = decltype(F)> struct Signature;
template <auto F, class... A> struct Signature<F, void (*)(A...)> {
    static constexpr size_t count = sizeof...(A);
    template <size_t... I> PUNA_INLINE void unpack(const void* const* arguments, Indices<I...>) {
        F(*(const A*)arguments[I]...);
    }
    static void call(const void* const* arguments) { unpack(arguments, Count<count>()); }
    __attribute__((visibility("hidden"))) static constexpr size_t layout[] = {sizeof(A)..., alignof(A)..., is_table<A>..., 0};
};
template <auto F> constexpr Kernel describe(size_t max_threads) {
    using S = Signature<F>;
    return {S::call, S::layout, S::count, max_threads, __start_puna_shared, __stop_puna_shared};
}

PUNA_INLINE const Met* meet(Meeting meeting, u64 key, u64 value) {
    return __puna_launch.meet(__puna_launch.host, meeting, key, value);
}
PUNA_INLINE int threads() {
    return __puna_launch.block_size.x * __puna_launch.block_size.y * __puna_launch.block_size.z;
}
PUNA_INLINE int lane() {
    const Launch& l = __puna_launch;
    return (l.thread.x + l.block_size.x * (l.thread.y + l.block_size.y * l.thread.z)) % l.warp_size;
}
template <class To, class From> PUNA_INLINE To cast(From from) {
    To to = {};
    __builtin_memcpy(&to, &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
    return to;
}
// Reads lane `source` of this thread's group of `width`. A source outside the group is the thread itself.
template <class T> static T shuffle(Meeting meeting, u64 mask, T value, long long source, int width) {
    static_assert(sizeof(T) <= 8, "a shuffle moves one scalar");
    int own = lane(), from = source < 0 || source >= width ? own : own / width * width + source;
    return cast<T>(meet(meeting, mask, cast<u64>(value))->values[from]);
}
static inline u64 ballot(Meeting meeting, u64 mask, bool vote) {
    const Met* met = meet(meeting, mask, vote);
    u64 votes = 0;
    for (int i = 0; i < 64; i++) votes |= (met->lanes >> i & met->values[i] & 1) << i;
    return votes;
}
PUNA_INLINE bool is_shared(const void* place) {
    const size_t at = (size_t)place;
    return at - (size_t)__puna_dynamic_shared < sizeof __puna_dynamic_shared
        || (at >= (size_t)__start_puna_shared && at < (size_t)__stop_puna_shared);
}
// An atomic that cannot cross the bus to the host's memory changes nothing, and gives zero.
template <class T, class F> PUNA_INLINE T update(T* place, bool is_of_pcie, F change) {
    if (!is_shared(place) && __puna_launch.loses_atomic(__puna_launch.host, place, is_of_pcie)) return 0;
    T old = *(volatile T*)place, next;
    do next = change(old);
    while (!__atomic_compare_exchange(place, &old, &next, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
    return old;
}
// PTX's `atom.add.f32` takes subnormal operands and results for zero, except in shared memory.
PUNA_INLINE float flushed(const float* place, float x) {
#ifdef __CUDACC_RTC__
    if (__builtin_fabsf(x) < __FLT_MIN__ && !is_shared(place)) return __builtin_copysignf(0, x);
#endif
    return x;
}
}

#define threadIdx ((const uint3&)__puna_launch.thread)
#define blockIdx ((const uint3&)__puna_launch.block)
#define blockDim ((const uint3&)__puna_launch.block_size)
#define gridDim ((const uint3&)__puna_launch.grid_size)
#define warpSize ((int)__puna_launch.warp_size)

// Faults lose the device, with the status that a card gives.
PUNA_INLINE void __trap() { __puna::meet(__puna::FAULT, 719, 0); }
extern "C" __attribute__((visibility("hidden"))) void __ubsan_handle_type_mismatch_v1_abort(void*, void*) {
    __puna::meet(__puna::FAULT, 716, 0);
}

// Barriers. Each has its own number, so that threads at different ones are caught.
#define __syncthreads_count(vote) ((int)__puna::meet(__puna::BARRIER, __COUNTER__, !!(vote))->values[0])
#define __syncthreads_or(vote) ((int)(__syncthreads_count(vote) != 0))
#define __syncthreads_and(vote) ((int)(__syncthreads_count(vote) == __puna::threads()))
#define __syncthreads() ((void)__syncthreads_count(0))
PUNA_INLINE void __threadfence_block() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
PUNA_INLINE void __threadfence() { __threadfence_block(); }
PUNA_INLINE void __threadfence_system() { __threadfence_block(); }

// Warps. CUDA has only the forms with a mask, and ROCm before 6.2 only those without.
#ifdef __CUDACC_RTC__
#define PUNA_WARP(name, ...) name##_sync(unsigned mask, __VA_ARGS__)
#define PUNA_LANES __puna::MASKED_WARP, mask
typedef unsigned __puna_votes;
PUNA_INLINE void __syncwarp(unsigned mask = ~0u) { __puna::meet(PUNA_LANES, 0); }
#else
#define PUNA_WARP(name, ...) name(__VA_ARGS__)
#define PUNA_LANES __puna::ACTIVE_WARP, 0
typedef unsigned long long __puna_votes;
PUNA_INLINE unsigned __lane_id() { return __puna::lane(); }
#endif
#define PUNA_SHUFFLE(name, source) \
    template <class T> PUNA_INLINE auto PUNA_WARP(name, T value, long long n, int width = warpSize) { \
        long long own = __puna::lane() % width; \
        return __puna::shuffle(PUNA_LANES, +value, source, width); \
    }
PUNA_SHUFFLE(__shfl, n & (width - 1))
PUNA_SHUFFLE(__shfl_up, own - n)
PUNA_SHUFFLE(__shfl_down, own + n)
PUNA_SHUFFLE(__shfl_xor, own ^ n)
PUNA_INLINE __puna_votes PUNA_WARP(__ballot, int vote) { return __puna::ballot(PUNA_LANES, vote); }
PUNA_INLINE int PUNA_WARP(__any, int vote) { return __puna::ballot(PUNA_LANES, vote) != 0; }
PUNA_INLINE int PUNA_WARP(__all, int vote) { return __puna::ballot(PUNA_LANES, !vote) == 0; }

// Atomics, for the types that both vendors have. PCIe has three of its own: add, swap, and compare and swap.
#define PUNA_ATOMIC(T, name, is_of_pcie, result) \
    static inline T name(T* place, T v) { return __puna::update(place, is_of_pcie, [=](T old) -> T { return result; }); } \
    PUNA_INLINE T name##_system(T* place, T v) { return name(place, v); }
#define PUNA_ATOMIC_ORDER(T) \
    PUNA_ATOMIC(T, atomicMin, false, v < old ? v : old) \
    PUNA_ATOMIC(T, atomicMax, false, v > old ? v : old)
#define PUNA_ATOMIC_INTEGER(T) \
    PUNA_ATOMIC_ORDER(T) \
    PUNA_ATOMIC(T, atomicAdd, true, (__puna::u64)old + v) \
    PUNA_ATOMIC(T, atomicExch, true, v) \
    PUNA_ATOMIC(T, atomicAnd, false, old & v) \
    PUNA_ATOMIC(T, atomicOr, false, old | v) \
    PUNA_ATOMIC(T, atomicXor, false, old ^ v) \
    static inline T atomicCAS(T* place, T expected, T v) { \
        return __puna::update(place, true, [=](T old) { return old == expected ? v : old; }); \
    } \
    PUNA_INLINE T atomicCAS_system(T* place, T expected, T v) { return atomicCAS(place, expected, v); }
PUNA_ATOMIC_INTEGER(int)
PUNA_ATOMIC_INTEGER(unsigned)
PUNA_ATOMIC_INTEGER(unsigned long long)
PUNA_ATOMIC(int, atomicSub, true, (unsigned)old - v)
PUNA_ATOMIC(unsigned, atomicSub, true, old - v)
PUNA_ATOMIC(float, atomicAdd, false, __puna::flushed(place, __puna::flushed(place, old) + __puna::flushed(place, v)))
PUNA_ATOMIC(float, atomicExch, true, v)
PUNA_ATOMIC(double, atomicAdd, false, old + v)
#ifdef __CUDACC_RTC__
PUNA_ATOMIC_ORDER(long long)
#endif

// Bits.
#define PUNA_CAST(name, To, From) PUNA_INLINE To name(From x) { return __puna::cast<To>(x); }
PUNA_CAST(__float_as_int, int, float)
PUNA_CAST(__float_as_uint, unsigned, float)
PUNA_CAST(__int_as_float, float, int)
PUNA_CAST(__uint_as_float, float, unsigned)
PUNA_CAST(__double_as_longlong, long long, double)
PUNA_CAST(__longlong_as_double, double, long long)
PUNA_INLINE int __popc(unsigned x) { return __builtin_popcount(x); }
PUNA_INLINE int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
PUNA_INLINE int __clz(int x) { return x ? __builtin_clz(x) : 32; }
PUNA_INLINE int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
PUNA_INLINE int __ffs(int x) { return __builtin_ffs(x); }
PUNA_INLINE int __ffsll(long long x) { return __builtin_ffsll(x); }
static inline unsigned long long __brevll(unsigned long long x) {
    unsigned long long reversed = 0;
    for (int i = 0; i < 64; i++) reversed |= (x >> i & 1) << (63 - i);
    return reversed;
}
PUNA_INLINE unsigned __brev(unsigned x) { return __brevll(x) >> 32; }
PUNA_INLINE int __mulhi(int a, int b) { return (long long)a * b >> 32; }
PUNA_INLINE unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
PUNA_INLINE long long __mul64hi(long long a, long long b) { return (__int128)a * b >> 64; }
PUNA_INLINE __puna::u64 __umul64hi(__puna::u64 a, __puna::u64 b) { return (unsigned __int128)a * b >> 64; }
template <class T> PUNA_INLINE T __ldg(const T* place) { return *place; }
extern "C" void* memcpy(void*, const void*, size_t);
extern "C" void* memset(void*, int, size_t);

// Maths, from the host's library.
#define PUNA_MATH(name, parameters, arguments) \
    extern "C" double name parameters(double); \
    extern "C" float name##f parameters(float); \
    PUNA_INLINE float name parameters(float) { return name##f arguments; }
#define PUNA_ONE(T) (T a)
#define PUNA_TWO(T) (T a, T b)
#define PUNA_THREE(T) (T a, T b, T c)
#define PUNA_SCALED(T) (T a, int b)
#define M1(name) PUNA_MATH(name, PUNA_ONE, (a))
#define M2(name) PUNA_MATH(name, PUNA_TWO, (a, b))
M1(sqrt) M1(cbrt) M1(fabs) M1(floor) M1(ceil) M1(trunc) M1(round) M1(rint) M1(nearbyint)
M1(exp) M1(exp2) M1(exp10) M1(expm1) M1(log) M1(log2) M1(log10) M1(log1p)
M1(sin) M1(cos) M1(tan) M1(asin) M1(acos) M1(atan) M1(sinh) M1(cosh) M1(tanh) M1(asinh) M1(acosh) M1(atanh)
M1(erf) M1(erfc) M1(tgamma) M1(lgamma)
M2(pow) M2(atan2) M2(hypot) M2(fmod) M2(remainder) M2(fmin) M2(fmax) M2(fdim) M2(copysign) M2(nextafter)
PUNA_MATH(fma, PUNA_THREE, (a, b, c))
PUNA_MATH(ldexp, PUNA_SCALED, (a, b))
#undef M1
#undef M2
PUNA_INLINE double rsqrt(double a) { return 1 / sqrt(a); }
PUNA_INLINE float rsqrtf(float a) { return 1 / sqrt((double)a); }
#define PUNA_FLOAT(T) \
    PUNA_INLINE bool isnan(T a) { return __builtin_isnan(a); } \
    PUNA_INLINE bool isinf(T a) { return __builtin_isinf(a); } \
    PUNA_INLINE bool isfinite(T a) { return __builtin_isfinite(a); } \
    PUNA_INLINE bool signbit(T a) { return __builtin_signbit(a); } \
    PUNA_INLINE T min(T a, T b) { return fmin(a, b); } \
    PUNA_INLINE T max(T a, T b) { return fmax(a, b); }
PUNA_FLOAT(float)
PUNA_FLOAT(double)
#define PUNA_INTEGER(T) \
    PUNA_INLINE T min(T a, T b) { return a < b ? a : b; } \
    PUNA_INLINE T max(T a, T b) { return a > b ? a : b; }
PUNA_INTEGER(int)
PUNA_INTEGER(unsigned)
PUNA_INTEGER(long long)
PUNA_INTEGER(unsigned long long)
PUNA_INLINE int abs(int a) { return a < 0 ? -a : a; }
PUNA_INLINE long long llabs(long long a) { return a < 0 ? -a : a; }

__puna_prelude_end
