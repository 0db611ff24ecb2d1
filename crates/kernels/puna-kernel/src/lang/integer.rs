//! The methods of integers. Most are written in the kernel language, so every device agrees on them.

use super::number::Number;
use super::operator::Logical;
use crate::func;
use crate::ir::Math;
use crate::twin::Intrinsic;

pub trait Shift {
    fn kernel_shl(self, amount: impl Number) -> Self;
    fn kernel_shr(self, amount: impl Number) -> Self;
}

/// A primitive integer of up to 64 bits, for generic kernels.
///
/// Each method means what it does in `std`, except that a result which does not fit wraps, and that
/// a division by zero fails the launch.
///
/// ```
/// use puna::Integer;
///
/// #[puna::func]
/// fn distance<T: Integer>(a: T, b: T) -> u32 {
///     (a ^ b).count_ones()
/// }
/// assert_eq!((distance(5u8, 6), distance(0i64, -1)), (2, 64));
/// ```
#[func(crate = crate)]
#[diagnostic::on_unimplemented(message = "`{Self}` is not an integer that kernels have")]
pub trait Integer: Number + Logical + Shift + Eq {
    /// The unsigned integer of the same size.
    type Unsigned: Integer;
    /// The signed one.
    type Signed: Integer;
    /// The size in bits.
    const BITS: u32;

    /// As [`i32::count_ones`].
    #[intrinsic(Intrinsic::Math(Math::CountOnes))]
    fn count_ones(self) -> u32;

    /// As [`i32::leading_zeros`].
    #[intrinsic(Intrinsic::Math(Math::LeadingZeros))]
    fn leading_zeros(self) -> u32;

    /// As [`i32::count_zeros`].
    fn count_zeros(self) -> u32 {
        (!self).count_ones()
    }

    /// As [`i32::leading_ones`].
    fn leading_ones(self) -> u32 {
        (!self).leading_zeros()
    }

    /// As [`i32::trailing_zeros`].
    fn trailing_zeros(self) -> u32 {
        (!self & (self - Self::ONE)).count_ones()
    }

    /// As [`i32::trailing_ones`].
    fn trailing_ones(self) -> u32 {
        (!self).trailing_zeros()
    }

    /// As [`i32::rotate_left`].
    fn rotate_left(self, amount: u32) -> Self {
        let bits: Self::Unsigned = self.cast();
        (bits << amount | bits >> (0 - amount)).cast()
    }

    /// As [`i32::rotate_right`].
    fn rotate_right(self, amount: u32) -> Self {
        self.rotate_left(0 - amount)
    }

    /// As [`i32::swap_bytes`].
    fn swap_bytes(self) -> Self {
        let (bits, mut swapped) = (self.cast::<u64>(), 0u64);
        for byte in 0..Self::BITS / 8 {
            swapped = swapped << 8 | bits >> (8 * byte) & 0xff;
        }
        swapped.cast()
    }

    /// As [`i32::reverse_bits`].
    fn reverse_bits(self) -> Self {
        let mut bits: u64 = self.swap_bytes().cast();
        bits = (bits & 0x0f0f_0f0f_0f0f_0f0f) << 4 | bits >> 4 & 0x0f0f_0f0f_0f0f_0f0f;
        bits = (bits & 0x3333_3333_3333_3333) << 2 | bits >> 2 & 0x3333_3333_3333_3333;
        ((bits & 0x5555_5555_5555_5555) << 1 | bits >> 1 & 0x5555_5555_5555_5555).cast()
    }

    /// As [`i32::wrapping_add`].
    fn wrapping_add(self, other: Self) -> Self {
        self + other
    }

    /// As [`i32::wrapping_sub`].
    fn wrapping_sub(self, other: Self) -> Self {
        self - other
    }

    /// As [`i32::wrapping_mul`].
    fn wrapping_mul(self, other: Self) -> Self {
        self * other
    }

    /// As [`i32::wrapping_div`].
    #[track_caller]
    fn wrapping_div(self, other: Self) -> Self {
        self / other
    }

    /// As [`i32::wrapping_rem`].
    #[track_caller]
    fn wrapping_rem(self, other: Self) -> Self {
        self % other
    }

    /// As [`i32::wrapping_neg`].
    fn wrapping_neg(self) -> Self {
        Self::ZERO - self
    }

    /// As [`i32::wrapping_abs`].
    fn wrapping_abs(self) -> Self {
        self.abs()
    }

    /// As [`i32::wrapping_shl`].
    fn wrapping_shl(self, amount: u32) -> Self {
        self << amount
    }

    /// As [`i32::wrapping_shr`].
    fn wrapping_shr(self, amount: u32) -> Self {
        self >> amount
    }

    /// As [`i32::overflowing_add`].
    fn overflowing_add(self, other: Self) -> (Self, bool) {
        let sum = self + other;
        (sum, (sum < self) != (other < Self::ZERO))
    }

    /// As [`i32::overflowing_sub`].
    fn overflowing_sub(self, other: Self) -> (Self, bool) {
        let difference = self - other;
        (difference, (difference > self) != (other < Self::ZERO))
    }

    /// As [`i32::overflowing_mul`].
    fn overflowing_mul(self, other: Self) -> (Self, bool) {
        let product = self * other;
        if Self::BITS < 64 {
            return (product, product.cast::<i64>() != self.cast::<i64>() * other.cast::<i64>());
        }
        let limit = if self.is_negative() == other.is_negative() { Self::MAX } else { Self::MIN };
        let most = limit.unsigned_abs() / self.unsigned_abs().max(<Self::Unsigned as Number>::ONE);
        (product, self != Self::ZERO && other.unsigned_abs() > most)
    }

    /// As [`i32::checked_add`].
    fn checked_add(self, other: Self) -> Option<Self> {
        let (sum, overflows) = self.overflowing_add(other);
        (!overflows).then_some(sum)
    }

    /// As [`i32::checked_sub`].
    fn checked_sub(self, other: Self) -> Option<Self> {
        let (difference, overflows) = self.overflowing_sub(other);
        (!overflows).then_some(difference)
    }

    /// As [`i32::checked_mul`].
    fn checked_mul(self, other: Self) -> Option<Self> {
        let (product, overflows) = self.overflowing_mul(other);
        (!overflows).then_some(product)
    }

    /// As [`i32::checked_div`].
    fn checked_div(self, other: Self) -> Option<Self> {
        let overflows = self.is_negative() && self == Self::MIN && other == !Self::ZERO;
        if other == Self::ZERO || overflows { None } else { Some(self / other) }
    }

    /// As [`i32::checked_rem`].
    fn checked_rem(self, other: Self) -> Option<Self> {
        Some(self - self.checked_div(other)? * other)
    }

    /// As [`i32::checked_div_euclid`].
    fn checked_div_euclid(self, other: Self) -> Option<Self> {
        self.checked_div(other).map(|_| self.div_euclid(other))
    }

    /// As [`i32::checked_rem_euclid`].
    fn checked_rem_euclid(self, other: Self) -> Option<Self> {
        self.checked_div(other).map(|_| self.rem_euclid(other))
    }

    /// As [`i32::checked_neg`].
    fn checked_neg(self) -> Option<Self> {
        Self::ZERO.checked_sub(self)
    }

    /// As [`i32::checked_abs`].
    fn checked_abs(self) -> Option<Self> {
        if self.is_negative() { self.checked_neg() } else { Some(self) }
    }

    /// As [`i32::checked_shl`].
    fn checked_shl(self, amount: u32) -> Option<Self> {
        (amount < Self::BITS).then_some(self << amount)
    }

    /// As [`i32::checked_shr`].
    fn checked_shr(self, amount: u32) -> Option<Self> {
        (amount < Self::BITS).then_some(self >> amount)
    }

    /// As [`i32::checked_pow`].
    fn checked_pow(self, exponent: u32) -> Option<Self> {
        let (mut power, mut square, mut left) = (Self::ONE, self, exponent);
        loop {
            if left & 1 == 1 {
                power = power.checked_mul(square)?;
            }
            left >>= 1;
            if left == 0 {
                return Some(power);
            }
            square = square.checked_mul(square)?;
        }
    }

    /// As [`i32::checked_ilog2`].
    fn checked_ilog2(self) -> Option<u32> {
        self.is_positive().then_some(Self::BITS - 1 - self.leading_zeros())
    }

    /// As [`u32::checked_next_power_of_two`].
    fn checked_next_power_of_two(self) -> Option<Self> {
        Some(self.next_power_of_two()).filter(|power| power.is_positive())
    }

    /// As [`u32::checked_add_signed`].
    fn checked_add_signed(self, other: Self::Signed) -> Option<Self> {
        let sum = self + other.cast();
        ((sum < self) == other.is_negative()).then_some(sum)
    }

    /// As [`i32::saturating_add`].
    fn saturating_add(self, other: Self) -> Self {
        let ((sum, overflows), is_down) = (self.overflowing_add(other), other < Self::ZERO);
        if !overflows {
            sum
        } else if is_down {
            Self::MIN
        } else {
            Self::MAX
        }
    }

    /// As [`i32::saturating_sub`].
    fn saturating_sub(self, other: Self) -> Self {
        let ((difference, overflows), is_up) = (self.overflowing_sub(other), other < Self::ZERO);
        if !overflows {
            difference
        } else if is_up {
            Self::MAX
        } else {
            Self::MIN
        }
    }

    /// As [`i32::saturating_mul`].
    fn saturating_mul(self, other: Self) -> Self {
        let limit = if self.is_negative() == other.is_negative() { Self::MAX } else { Self::MIN };
        let most = limit.unsigned_abs() / self.unsigned_abs().max(<Self::Unsigned as Number>::ONE);
        if self != Self::ZERO && other.unsigned_abs() > most { limit } else { self * other }
    }

    /// As [`i32::unsigned_abs`].
    fn unsigned_abs(self) -> Self::Unsigned {
        self.abs().cast()
    }

    /// As [`i32::abs_diff`].
    fn abs_diff(self, other: Self) -> Self::Unsigned {
        (self.max(other) - self.min(other)).cast()
    }

    /// As [`i32::is_positive`].
    fn is_positive(self) -> bool {
        self > Self::ZERO
    }

    /// As [`i32::is_negative`].
    fn is_negative(self) -> bool {
        self < Self::ZERO
    }

    /// As [`i32::signum`].
    fn signum(self) -> Self {
        if self.is_negative() { !Self::ZERO } else { self.min(Self::ONE) }
    }

    /// As [`i32::pow`].
    fn pow(self, exponent: u32) -> Self {
        let (mut power, mut square, mut left) = (Self::ONE, self, exponent);
        while left != 0 {
            if left & 1 == 1 {
                power *= square;
            }
            (square, left) = (square * square, left >> 1);
        }
        power
    }

    /// As [`i32::div_euclid`].
    #[track_caller]
    fn div_euclid(self, other: Self) -> Self {
        let quotient = self / other;
        if (self % other).is_negative() { quotient - other.signum() } else { quotient }
    }

    /// As [`i32::rem_euclid`].
    #[track_caller]
    fn rem_euclid(self, other: Self) -> Self {
        let remainder = self % other;
        if remainder.is_negative() { remainder + other.abs() } else { remainder }
    }

    /// As [`u32::div_ceil`].
    #[track_caller]
    fn div_ceil(self, other: Self) -> Self {
        let (quotient, remainder) = (self / other, self % other);
        if remainder.signum() == other.signum() { quotient + Self::ONE } else { quotient }
    }

    /// As [`u32::is_multiple_of`].
    fn is_multiple_of(self, other: Self) -> bool {
        if other == Self::ZERO { self == Self::ZERO } else { self % other == Self::ZERO }
    }

    /// As [`i32::midpoint`].
    fn midpoint(self, other: Self) -> Self {
        let floor = ((self ^ other) >> 1u32) + (self & other);
        if floor.is_negative() { floor + ((self ^ other) & Self::ONE) } else { floor }
    }

    /// As [`u32::is_power_of_two`].
    fn is_power_of_two(self) -> bool {
        self.is_positive() && self.count_ones() == 1
    }

    /// As [`u32::next_power_of_two`].
    fn next_power_of_two(self) -> Self {
        if self <= Self::ONE {
            Self::ONE
        } else {
            Self::ONE << (Self::BITS - 1 - (self - Self::ONE).leading_zeros()) << 1u32
        }
    }

    /// As [`i32::ilog2`].
    #[track_caller]
    fn ilog2(self) -> u32 {
        assert!(self.is_positive(), "`ilog2` needs a positive number");
        Self::BITS - 1 - self.leading_zeros()
    }
}

/// Replaces the aliases that the CPU calls for these methods by `std`'s, which become single instructions.
macro_rules! as_in_std {
    ($ty:ident: $($name:ident $alias:ident($($argument:ident)?) -> $result:ty;)*) => {$(
        #[inline(always)]
        fn $alias(self $(, $argument: Self)?) -> $result {
            $ty::$name(self $(, $argument)?)
        }
    )*};
}

macro_rules! integers {
    ($($ty:ident $unsigned:ident $signed:ident),*) => {$(
        impl Logical for $ty {}

        impl Shift for $ty {
            #[inline(always)]
            fn kernel_shl(self, amount: impl Number) -> Self {
                self.wrapping_shl(amount.cast())
            }

            #[inline(always)]
            fn kernel_shr(self, amount: impl Number) -> Self {
                self.wrapping_shr(amount.cast())
            }
        }

        impl Integer for $ty {
            type Unsigned = $unsigned;
            type Signed = $signed;
            const MARKED_WITH_PUNA_FUNC: () = ();
            const BITS: u32 = $ty::BITS;

            #[inline(always)]
            fn count_ones(self) -> u32 {
                $ty::count_ones(self)
            }

            #[inline(always)]
            fn leading_zeros(self) -> u32 {
                $ty::leading_zeros(self)
            }

            as_in_std! {
                $ty:
                trailing_zeros trailing_zeros__with_puna_func() -> u32;
                swap_bytes swap_bytes__with_puna_func() -> Self;
                reverse_bits reverse_bits__with_puna_func() -> Self;
                saturating_add saturating_add__with_puna_func(other) -> Self;
                saturating_sub saturating_sub__with_puna_func(other) -> Self;
                overflowing_mul overflowing_mul__with_puna_func(other) -> (Self, bool);
                saturating_mul saturating_mul__with_puna_func(other) -> Self;
            }
        }
    )*};
}
integers!(i8 u8 i8, i16 u16 i16, i32 u32 i32, i64 u64 i64, isize usize isize);
integers!(u8 u8 i8, u16 u16 i16, u32 u32 i32, u64 u64 i64, usize usize isize);
