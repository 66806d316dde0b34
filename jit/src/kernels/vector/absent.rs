//! For processors that have no code generator. Kernels are never called there, but a dump names them.

use super::{Vector, Window};

#[derive(Clone, Copy)]
pub(in crate::kernels) struct V128;

pub(in crate::kernels) fn prefetch(_: *const u8) {}

pub(in crate::kernels) fn fence() {}

macro_rules! never_called {
    ($(fn $name:ident $(<const $size:ident>)? ($($parameters:tt)*) -> $result:ty;)*) => {$(
        unsafe fn $name $(<const $size: usize>)? ($($parameters)*) -> $result {
            unreachable!("no generated code runs on this processor")
        }
    )*};
}

impl Vector for V128 {
    const BYTES: usize = 16;
    type Half = Self;
    type Picker = ();

    never_called! {
        fn zero() -> Self;
        fn load(_: *const u8) -> Self;
        fn store(self, _: *mut u8) -> ();
        fn stream(self, _: *mut u8) -> ();
        fn zip<const SIZE>(self, _: Self) -> [Self; 2];
        fn transpose_lanes(_: [Self; 4]) -> [Self; 4];
        fn picker(_: &Window) -> ();
        fn load_window(_: *const u8, _: ()) -> Self;
        fn permute(self, _: ()) -> Self;
        fn pick(self, _: Self, _: ()) -> Self;
    }
}
