//! The names that Rust, NumPy and C's neighbours have for MPI's types.

use crate::Predefined;

/// The predefined type that someone who writes `word`, in lower case, probably means.
pub(super) fn meant_by(word: &str) -> Option<Predefined> {
    let name = match (word, word.split_at_checked(1)?) {
        ("f64" | "float64" | "float64_t" | "fp64", _) => "double".to_owned(),
        ("f32" | "float32" | "float32_t" | "fp32" | "single", _) => "float".to_owned(),
        ("f16" | "fp16" | "half", _) => "float16".to_owned(),
        ("bf16", _) => "bfloat16".to_owned(),
        ("complex64", _) => "c_float_complex".to_owned(),
        ("complex128", _) => "c_double_complex".to_owned(),
        ("bool", _) => "c_bool".to_owned(),
        ("isize", _) => "int64_t".to_owned(),
        ("usize" | "size_t", _) => "uint64_t".to_owned(),
        (_, ("i", bits)) if bits.parse::<u8>().is_ok() => format!("int{bits}_t"),
        (_, ("u", bits)) if bits.parse::<u8>().is_ok() => format!("uint{bits}_t"),
        _ => format!("{word}_t"),
    };
    Predefined::from_plain_name(&name)
}
