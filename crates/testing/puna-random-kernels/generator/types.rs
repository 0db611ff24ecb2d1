//! The types of generated values, each by its name.

pub type TypeName = &'static str;

/// The integers, signed ones first, then the floats, `bool`, and the structs that each kernel declares.
pub const TYPES: [TypeName; 15] = [
    "i8", "i16", "i32", "i64", "isize", "u8", "u16", "u32", "u64", "usize", "f32", "f64", "bool",
    "Mixed", "Pair",
];
pub const INTEGERS: &[TypeName] = TYPES.split_at(10).0;
pub const NUMBERS: &[TypeName] = TYPES.split_at(12).0;
pub const SCALARS: &[TypeName] = TYPES.split_at(13).0;
pub const STRUCTS: &[TypeName] = TYPES.split_at(13).1;

pub const STRUCT_DECLARATIONS: &str = "\
#[derive(Clone, Copy, puna::Value)]
struct Mixed { byte: u8, real: f64, shorts: [i16; 3], pair: (bool, f32) }
#[derive(Clone, Copy, puna::Value)]
struct Pair(u32, i64);
";

/// The scalars within a value: the text that follows the value's own, the lengths of the arrays on the way,
/// and the type. `#` stands for an index.
pub fn fields(ty: TypeName) -> &'static [(&'static str, &'static [usize], TypeName)] {
    match ty {
        "Mixed" => &[
            (".byte", &[], "u8"),
            (".real", &[], "f64"),
            (".shorts[#]", &[3], "i16"),
            (".pair.0", &[], "bool"),
            (".pair.1", &[], "f32"),
        ],
        "Pair" => &[(".0", &[], "u32"), (".1", &[], "i64")],
        _ => &[],
    }
}

pub fn is_float(ty: TypeName) -> bool {
    ty.starts_with('f')
}

/// A `u64` that depends on all of `value`, which is evaluated once.
pub fn digest(value: &str, ty: TypeName) -> String {
    match ty {
        "f32" | "f64" => format!("real_bits({value} as f64)"),
        "Mixed" => format!("digest_mixed({value})"),
        "Pair" => format!("digest_pair({value})"),
        _ => format!("({value} as u64)"),
    }
}

pub const STRUCT_DIGESTS: &str = "\
#[puna::func]
fn digest_mixed(value: Mixed) -> u64 {
let (Mixed { byte, real, shorts: [a, b, c], .. }, (truth, single)) = (value, value.pair);
mix(real_bits(real) + 3 * real_bits(single as f64), (byte as i16 + a + 3 * b + 5 * c) as u64 * 2 + truth as u64)
}
#[puna::func]
fn digest_pair(value: Pair) -> u64 { mix(value.0 as u64, value.1 as u64) }
";
