use std::ffi::{CStr, c_void};
use std::ptr::{null, null_mut};

use puna_standin::entry::hip::*;
use puna_standin::entry::rtc::*;

use super::*;

const SOURCE: &CStr = cr#"
__device__ unsigned total[3];
struct Pair { unsigned* out; float scale; };
extern "C" __global__ void __launch_bounds__(128) reverse(Pair pair) {
    __shared__ unsigned tile[128];
    extern __shared__ unsigned spare[];
    tile[threadIdx.x] = spare[threadIdx.x] = blockIdx.x * blockDim.x + threadIdx.x;
    __syncthreads();
    unsigned other = blockDim.x - 1 - threadIdx.x;
    pair.out[blockIdx.x * blockDim.x + threadIdx.x] = (tile[other] + spare[other]) * sqrtf(pair.scale);
}
extern "C" __global__ void sum(unsigned* __restrict__ out) {
    unsigned value = threadIdx.x;
    for (int step = warpSize / 2; step > 0; step /= 2)
#ifdef __HIPCC_RTC__
        value += __shfl_down(value, step);
#else
        value += __shfl_down_sync(~0u, value, step);
#endif
    if (threadIdx.x % warpSize == 0) atomicAdd(total + 1, out[threadIdx.x / warpSize] = value);
}
extern "C" __global__ void diverge(unsigned*) { if (threadIdx.x) __syncthreads(); }
extern "C" __global__ void misalign(unsigned* out) { *(uint4*)(out + 1) = make_uint4(1, 2, 3, 4); }
__global__ void mangled(unsigned*) {}
"#;

fn compile(source: &CStr, option: &CStr) -> Result<Vec<u8>, String> {
    unsafe {
        let mut program = get(|program| {
            nvrtcCreateProgram(program, source.as_ptr(), c"test.cu".as_ptr(), 0, 0, 0)
        });
        let compiled = nvrtcCompileProgram(program, 1, &option.as_ptr()) == 0;
        let mut log = vec![0; get(|len| nvrtcGetProgramLogSize(program, len))];
        let mut image = vec![0; get(|len| nvrtcGetPTXSize(program, len))];
        ok(nvrtcGetProgramLog(program, log.as_mut_ptr()));
        ok(nvrtcGetPTX(program, image.as_mut_ptr()));
        ok(nvrtcDestroyProgram(&mut program));
        if compiled { Ok(image) } else { Err(String::from_utf8(log).unwrap()) }
    }
}

fn module() -> usize {
    let image = compile(SOURCE, c"--gpu-architecture=sm_90").unwrap();
    get(|module| unsafe { cuModuleLoadData(module, image.as_ptr().cast()) })
}

fn launch<T>(
    module: usize,
    name: &CStr,
    [blocks, threads]: [u32; 2],
    stream: usize,
    mut argument: T,
) -> i32 {
    let mut arguments = [(&raw mut argument).cast::<c_void>()];
    unsafe {
        let function = get(|function| cuModuleGetFunction(function, module, name.as_ptr()));
        cuLaunchKernel(
            function,
            blocks,
            1,
            1,
            threads,
            1,
            1,
            512,
            stream,
            arguments.as_mut_ptr(),
            null_mut(),
        )
    }
}

#[test]
fn barriers_shuffles_and_variables_work() {
    #[repr(C)]
    struct Pair(usize, f32, u32);
    with_cuda(|_| unsafe {
        let (module, stream, out) = (module(), stream(), alloc(32));
        ok(launch(module, c"reverse", [2, 4], stream, Pair(out, 0.25, 0)));
        assert_eq!(download(out, 8, stream), [3, 2, 1, 0, 7, 6, 5, 4]);
        assert_eq!(launch(module, c"reverse", [1, 129], stream, Pair(out, 0.25, 0)), 1);

        ok(launch(module, c"sum", [3, 64], stream, out));
        assert_eq!(download(out, 2, stream), [496, 1520]);
        for (module, expected) in [(module, 3 * 2016), (self::module(), 0)] {
            let mut len = 0;
            let total =
                get(|address| cuModuleGetGlobal_v2(address, &mut len, module, c"total".as_ptr()));
            assert_eq!(download(total, len / 4, stream), [0, expected, 0]);
        }
        assert_eq!(cuModuleGetFunction(&mut 0, module, c"mangled".as_ptr()), 500);
    });
}

#[test]
fn hip_has_wide_warps_and_packed_arguments() {
    puna_standin::isolated(|_| unsafe {
        let program = get(|program| hiprtcCreateProgram(program, SOURCE.as_ptr(), null(), 0, 0, 0));
        ok(hiprtcCompileProgram(program, 0, null()));
        let mut image = vec![0; get(|len| hiprtcGetCodeSize(program, len))];
        ok(hiprtcGetCode(program, image.as_mut_ptr()));
        let module = get(|module| hipModuleLoadData(module, image.as_ptr().cast()));
        let function = get(|function| hipModuleGetFunction(function, module, c"sum".as_ptr()));
        let (stream, out) = (
            get(|stream| hipStreamCreateWithPriority(stream, 1, 0)),
            get(|out| hipHostMalloc(out, 4, 2)),
        );
        let len = 8_usize;
        let mut extra = [1, &raw const out as usize, 2, &raw const len as usize, 3];
        ok(hipModuleLaunchKernel(
            function,
            1,
            1,
            1,
            64,
            1,
            1,
            0,
            stream,
            null_mut(),
            extra.as_mut_ptr().cast(),
        ));
        ok(hipStreamSynchronize(stream));
        assert_eq!(*(out as *const u32), 2016);
    });
}

#[test]
fn launches_are_held_to_the_rules() {
    with_cuda(|cuda| unsafe {
        let (module, stream, out, freed) = (module(), stream(), alloc(32), alloc(32));
        ok(cuMemFree_v2(freed));
        breaks(cuda, Rule::UseAfterFree, || launch(module, c"sum", [1, 32], stream, freed));
        ok(launch(module, c"sum", [1, 32], stream, out));
        breaks(cuda, Rule::FreeUnderWork, || cuMemFree_v2(out));
        breaks(cuda, Rule::FreeUnderWork, || cuModuleUnload(module));
        let violations = cuda.violations_during(|| {
            ok(launch(module, c"diverge", [1, 32], stream, out));
            ok(cuStreamSynchronize(stream));
        });
        assert_eq!(violations[0].rule, Rule::Divergence);
        ok(launch(module, c"misalign", [1, 1], stream, out));
        assert_eq!(cuStreamSynchronize(stream), 716);
    });
}

#[test]
fn images_are_checked_and_ptx_only_loads() {
    with_cuda(|_| unsafe {
        let log = compile(c"\nint x = missing;", c"--fmad=false").unwrap_err();
        assert!(log.contains("test.cu:2"), "{log}");
        assert!(compile(c"", c"--gpu-architecture=sm_135").unwrap_err().contains("sm_135"));
        let mut image = compile(c"", c"--gpu-architecture=sm_80").unwrap();
        assert_eq!(cuModuleLoadData(&mut 0, image.as_ptr().cast()), 209);
        image[100] ^= 1;
        assert_eq!(cuModuleLoadData(&mut 0, image.as_ptr().cast()), 200);

        let ptx = c".version 7.0\n.target sm_52\n.visible .entry nothing() { ret; }";
        let module = get(|module| cuModuleLoadData(module, ptx.as_ptr().cast()));
        assert_eq!(launch(module, c"nothing", [1, 1], stream(), 0), 801);
    });
}
