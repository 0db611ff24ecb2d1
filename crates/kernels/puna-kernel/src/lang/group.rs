//! What the grouped form of a kernel is made of. `puna-macros` describes that form.
//!
//! Generated code is kernel code, in which a method's name is changed unless it starts with `__puna`.

use std::mem::MaybeUninit;

use super::float::Float;
use super::integer::Integer;
use crate::value::Value;

/// The most bytes of a variable that is kept for each lane. A larger one is an array, which does not vectorise.
const MOST_VARYING_BYTES: usize = 64;
const MOST_UNIFORM_BYTES: usize = 1024;

/// The values that one variable has in `N` lanes.
///
/// A small array or struct is kept word by word: first every lane's first word, then every lane's second. Each field
/// then fills a vector as it lies.
#[derive(Debug)]
#[repr(align(64))]
pub struct Kept<T, const N: usize>(MaybeUninit<[T; N]>);

impl<T, const N: usize> Kept<T, N> {
    /// The bytes of a word, or zero if values are kept whole.
    const WORD_BYTES: usize = match (align_of::<T>(), size_of::<T>()) {
        (word @ (4 | 8), size) if N > 1 && word < size && size <= MOST_VARYING_BYTES => word,
        _ => 0,
    };

    #[inline(always)]
    pub fn __puna_new() -> Self {
        Self(MaybeUninit::zeroed())
    }

    #[inline(always)]
    pub fn __puna_copy(&self) -> Self {
        // SAFETY: a `MaybeUninit` may hold any bytes, and drops nothing.
        unsafe { std::ptr::read(self) }
    }

    #[inline(always)]
    pub fn __puna_restore(&mut self, copy: &Self) {
        *self = copy.__puna_copy();
    }

    /// Says what `T` is.
    pub fn __puna_tie(&self, _: &T) {}

    /// # Safety
    ///
    /// `T` is a [`Value`], and `lane` is below `N`.
    #[inline(always)]
    pub unsafe fn __puna_get(&self, lane: usize) -> T {
        let (lanes, mut value) = (self.0.as_ptr(), MaybeUninit::<T>::uninit());
        // SAFETY: the lane exists, and holds a value that was set or the blank one.
        unsafe {
            if const { Self::WORD_BYTES == 0 } {
                return lanes.cast::<T>().add(lane).read();
            } else if const { Self::WORD_BYTES == 4 } {
                copy_words::<u32, T, N, 1>(
                    lanes.cast::<u32>().add(lane),
                    value.as_mut_ptr().cast(),
                );
            } else {
                copy_words::<u64, T, N, 1>(
                    lanes.cast::<u64>().add(lane),
                    value.as_mut_ptr().cast(),
                );
            }
            value.assume_init()
        }
    }

    /// It takes any type, so that a variable with a lifetime passes the borrow checker. Such a group is declined.
    ///
    /// # Safety
    ///
    /// `U` is `T`, which is a [`Value`], and `lane` is below `N`.
    #[inline(always)]
    pub unsafe fn __puna_set<U>(&mut self, lane: usize, value: &U) {
        let (lanes, value) = (self.0.as_mut_ptr(), std::ptr::from_ref(value));
        // SAFETY: the lane exists and has this type, which is `Copy`.
        unsafe {
            if const { Self::WORD_BYTES == 0 } {
                lanes.cast::<U>().add(lane).write(value.read());
            } else if const { Self::WORD_BYTES == 4 } {
                copy_words::<u32, T, 1, N>(value.cast(), lanes.cast::<u32>().add(lane));
            } else {
                copy_words::<u64, T, 1, N>(value.cast(), lanes.cast::<u64>().add(lane));
            }
        }
    }
}

/// Copies the words of a `T`, which lie `FROM` words apart, to places that lie `TO` apart.
///
/// # Safety
///
/// All those places exist and are aligned.
#[inline(always)]
unsafe fn copy_words<Word, T, const FROM: usize, const TO: usize>(
    from: *const Word,
    to: *mut Word,
) {
    // A word may hold padding.
    let (from, to) = (from.cast::<MaybeUninit<Word>>(), to.cast::<MaybeUninit<Word>>());
    for word in 0..size_of::<T>() / size_of::<Word>() {
        // SAFETY: the caller promises it.
        unsafe { to.add(word * TO).write(from.add(word * FROM).read()) };
    }
}

/// An integer, or an array of them.
pub trait Integers {
    const HOLDS: bool = true;
}

impl<T: Integer> Integers for T {}
impl<T: Integer, const N: usize> Integers for [T; N] {}

/// Declares a method that gives `$answer` on a `Kept` whose type has a bound, and otherwise `false`, through `&Kept`.
macro_rules! question {
    ($method:ident, $holds:ident<T: $bound:ident> = $answer:expr, $otherwise:ident) => {
        pub trait $holds {
            fn $method(&self) -> bool;
        }

        impl<T: $bound, const N: usize> $holds for Kept<T, N> {
            #[inline(always)]
            fn $method(&self) -> bool {
                $answer
            }
        }

        pub trait $otherwise {
            #[inline(always)]
            fn $method(&self) -> bool {
                false
            }
        }

        impl<T, const N: usize> $otherwise for &Kept<T, N> {}
    };
}
question!(__puna_holds_floats, HoldsFloats<T: Float> = true, HoldsNoFloats);
question!(__puna_holds_integers, HoldsIntegers<T: Integers> = T::HOLDS, HoldsNoIntegers);

/// Like those questions, but its yes also makes every lane valid, since a paused one is read without having been set.
pub trait HoldsData {
    fn __puna_holds_small_data(self) -> bool;
}

impl<T: Value, const N: usize> HoldsData for &mut Kept<T, N> {
    #[inline(always)]
    fn __puna_holds_small_data(self) -> bool {
        let is_small =
            size_of::<T>() <= if N == 1 { MOST_UNIFORM_BYTES } else { MOST_VARYING_BYTES };
        if is_small && !T::IS_BLANK_ZEROS {
            for lane in 0..N {
                // SAFETY: the type is a `Value`, and the lane is below `N`.
                unsafe { self.__puna_set(lane, &T::BLANK) };
            }
        }
        is_small
    }
}

pub trait HoldsNoData {
    #[inline(always)]
    fn __puna_holds_small_data(&self) -> bool {
        false
    }
}

impl<T, const N: usize> HoldsNoData for &mut Kept<T, N> {}

/// For each lane, zero if it runs, and otherwise the number of the place where it will go on.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub struct Pauses<const N: usize>([u32; N]);

impl<const N: usize> Pauses<N> {
    #[inline(always)]
    pub fn __puna_new() -> Self {
        Self([0; N])
    }

    #[inline(always)]
    pub fn __puna_copy(&self) -> Self {
        *self
    }

    #[inline(always)]
    pub fn __puna_restore(&mut self, copy: &Self) {
        *self = *copy;
    }

    #[inline(always)]
    pub fn __puna_get(&self, lane: usize) -> u32 {
        self.0[lane]
    }

    #[inline(always)]
    pub fn __puna_set(&mut self, lane: usize, place: u32) {
        self.0[lane] = place;
    }

    #[inline(always)]
    pub fn __puna_any_runs(&self) -> bool {
        // No early exit, so that it is a few vector instructions.
        let mut any_runs = false;
        for lane in 0..N {
            any_runs |= self.0[lane] == 0;
        }
        any_runs
    }

    /// No early exit, so that it is dropped where its result is not used.
    #[inline(always)]
    pub fn __puna_first_running(&self) -> usize {
        let mut first = u32::MAX;
        for lane in 0..N {
            first = first.min(if self.0[lane] == 0 { lane as u32 } else { u32::MAX });
        }
        first as usize
    }

    /// A helper numbers its own places, and none of them may wake a lane that waits in its caller.
    #[inline(always)]
    pub fn __puna_for_callee(mut self) -> Self {
        for lane in 0..N {
            self.0[lane] = if self.0[lane] == 0 { 0 } else { u32::MAX };
        }
        self
    }

    #[inline(always)]
    pub fn __puna_resume(&mut self, place: u32) {
        self.replace(place, 0);
    }

    #[inline(always)]
    pub fn __puna_pause_all(&mut self, place: u32) {
        self.replace(0, place);
    }

    #[inline(always)]
    fn replace(&mut self, old: u32, new: u32) {
        for lane in 0..N {
            self.0[lane] = if self.0[lane] == old { new } else { self.0[lane] };
        }
    }
}

/// What the lanes that call a helper have in common, in bits that the macros define.
#[derive(Debug)]
pub struct Shared<const BITS: u64> {}

/// What a helper without a grouped form answers. One that has it has inherent items of these names.
pub trait Ungrouped {
    const __PUNA_GAINS_FROM_GROUPS: bool = false;

    #[inline(always)]
    fn __puna_run_group<S, P, A, R>(_shared: S, _pauses: P, _arguments: A, _results: R) -> bool {
        false
    }
}

impl<T> Ungrouped for T {}

/// The lanes of the widest vector of `f32`.
pub const VECTOR_LANES: usize = 16;

/// The lanes of each vector of a group.
pub const fn vector_lanes(width: usize) -> usize {
    if width < VECTOR_LANES { width } else { VECTOR_LANES }
}

/// Calls `lanes` with the first lane of each vector. A loop here would keep the lanes' variables out of registers,
/// since a compiler does not unroll it once its body is vectorised.
#[inline(always)]
pub fn in_vectors<const WIDTH: usize>(mut lanes: impl FnMut(usize)) {
    const { assert!(WIDTH.is_multiple_of(vector_lanes(WIDTH))) };
    if const { WIDTH > 4 * VECTOR_LANES } {
        // No registers would hold that many.
        for vector in 0..WIDTH / VECTOR_LANES {
            lanes(vector * VECTOR_LANES);
        }
        return;
    }
    lanes(0);
    if const { WIDTH > VECTOR_LANES } {
        lanes(VECTOR_LANES);
    }
    if const { WIDTH > 2 * VECTOR_LANES } {
        lanes(2 * VECTOR_LANES);
    }
    if const { WIDTH > 3 * VECTOR_LANES } {
        lanes(3 * VECTOR_LANES);
    }
}

/// Takes a receiver or an argument without moving it.
///
/// # Safety
///
/// It is a [`Value`].
#[inline(always)]
pub unsafe fn duplicate<T>(value: &T) -> T {
    // SAFETY: a `Value` is `Copy`.
    unsafe { std::ptr::read(value) }
}

/// Keeps the compiler from merging a copy with its original.
#[inline(always)]
pub fn keep_apart<T>(copy: &mut T) {
    std::hint::cold_path();
    std::hint::black_box(copy);
}

/// Follows a lane loop in which a check must have failed.
#[cold]
pub fn has_failed() -> ! {
    unreachable!("a read that was outside its bounds did not fail")
}

/// Gives the ends of a range one type, as `..` would.
#[inline(always)]
pub fn ends<T>(start: T, end: T) -> (T, T) {
    (start, end)
}
