use super::{CUDA, HIP, OPENCL, Spelling};
use crate::testing::*;

fn source(kernel: &Kernel, dialect: &'static Spelling) -> String {
    let profile =
        if std::ptr::eq(dialect, &OPENCL) { LOOPS } else { DeviceProfile { dialect, ..WARPS } };
    output(kernel, profile, Variant::Direct).source
}

#[test]
fn the_parameters_follow_the_layout() {
    let kernel = Kernel { sites: IdList::default(), ..item_kernel(|_| {}) };
    let parameters = |dialect| {
        let source = source(&kernel, dialect);
        let list = source.split_once("puna_sample(").unwrap().1.split_once(')').unwrap().0;
        list.split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let cuda = "const u32 a0, const u32* __restrict__ a1, u32* __restrict__ a2, const u32* __restrict__ a3, const t0 a4";
    assert_eq!([parameters(&CUDA), parameters(&HIP)], [cuda; 2]);
    assert!(parameters(&OPENCL).starts_with(
        "const u32 a0, __global const u8* restrict a1_whole, __global u8* restrict a2_whole"
    ));
}

#[test]
fn only_letters_and_digits_of_the_kernels_name_show() {
    let kernel = Kernel { name: "r#größe*/", ..item_kernel(|_| {}) };
    assert_eq!(output(&kernel, WARPS, Variant::Direct).name, "puna_rgre");
}

#[test]
fn an_atomic_that_a_dialect_lacks_is_a_loop_of_exchanges() {
    let loops = |op, ty: Scalar| {
        let kernel = item_kernel_with(PortKind::Atomic, ty, |b| {
            b.atomic(op, Place { ty: ty.into(), ..extra(word(0)) }, Operand::Constant(ty, 0));
        });
        [&CUDA, &HIP, &OPENCL].map(|dialect| source(&kernel, dialect).contains("guess"))
    };
    assert_eq!(loops(AtomicOp::Add, Scalar::U64), [false; 3]);
    assert_eq!(loops(AtomicOp::Swap, Scalar::F32), [false; 3]);
    assert_eq!(loops(AtomicOp::Min, Scalar::I64), [false, true, true]);
    assert_eq!(loops(AtomicOp::Max, Scalar::F32), [true; 3]);
}

#[test]
fn only_a_tiny_term_keeps_an_atomic_sum_from_the_cards_own_instruction() {
    let kernel = item_kernel_with(PortKind::Atomic, Scalar::F32, |b| {
        let place = Place { ty: Scalar::F32.into(), ..extra(word(0)) };
        b.atomic(AtomicOp::Add, place, Operand::Constant(Scalar::F32, 0));
    });
    let source = source(&kernel, &CUDA);
    assert!(source.contains(">= 0x1p-101f)\n        return (float)atomicAdd("), "{source}");
}

#[test]
fn an_atomic_load_or_store_is_one_access_unless_the_device_would_call_that_a_race() {
    let counts = |ty: Scalar, has_atomic_volatile| {
        let kernel = item_kernel_with(PortKind::Atomic, ty, |b| {
            let place = || Place { ty: ty.into(), ..extra(word(0)) };
            let found = b.compute(ty, Computation::Atomic(AtomicOp::Load, place(), Vec::new()));
            b.atomic(AtomicOp::Store, place(), found);
        });
        let profile = DeviceProfile { has_atomic_volatile, ..LOOPS };
        let source = output(&kernel, profile, Variant::Direct).source;
        ["volatile", "xchg("].map(|text| source.matches(text).count())
    };
    assert_eq!([Scalar::U8, Scalar::F32].map(|ty| counts(ty, true)), [[2, 0]; 2]);
    assert_eq!([Scalar::U8, Scalar::F32].map(|ty| counts(ty, false)), [[2, 0], [0, 2]]);
}
