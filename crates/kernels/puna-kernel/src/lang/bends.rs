//! Finds out whether a comparison of positions has one outcome in all the lanes of a group.
//!
//! Generated code must compile whatever the types are, so these functions take any, and look at the bits.

/// The two sides of a comparison in one lane, as signed numbers.
#[derive(Clone, Copy, Debug)]
pub struct Sides {
    values: [isize; 2],
    /// The bits of their type, or zero if nothing is known.
    bits: u32,
    is_remainder: bool,
}

/// # Safety
///
/// `T` is an integer, or an array of them.
#[inline(always)]
unsafe fn signed<T>(value: &T) -> Option<isize> {
    // SAFETY: the sizes agree, and integers have no padding.
    unsafe {
        match (size_of::<T>(), align_of::<T>() == size_of::<T>()) {
            (4, true) => Some(std::mem::transmute_copy::<T, i32>(value) as isize),
            (8, true) if size_of::<isize>() == 8 => Some(std::mem::transmute_copy(value)),
            _ => None,
        }
    }
}

/// # Safety
///
/// Each is an integer, or an array of them.
#[inline(always)]
pub unsafe fn sides<L, R>(left: &L, right: &R, is_valid: bool) -> Sides {
    // SAFETY: the caller's promise.
    let values = unsafe { signed(left).zip(signed(right)) };
    let is_known = is_valid && values.is_some() && size_of::<L>() == size_of::<R>();
    let bits = if is_known { 8 * size_of::<L>() as u32 } else { 0 };
    Sides { values: values.unwrap_or_default().into(), bits, is_remainder: false }
}

/// Whether both have the same value as signed and as unsigned numbers.
///
/// # Safety
///
/// Each is an integer, or an array of them.
#[inline(always)]
pub unsafe fn are_natural<L, R>(left: &L, right: &R) -> bool {
    // SAFETY: the caller's promise.
    unsafe { (signed(left) >= Some(0)) & (signed(right) >= Some(0)) }
}

/// `value`, or some other number if it is zero.
///
/// # Safety
///
/// `T` is an integer, or an array of them.
#[inline(always)]
pub unsafe fn divisor<T>(mut value: T) -> T {
    // SAFETY: integers have no padding, and any bits are valid for them.
    let bytes =
        unsafe { std::slice::from_raw_parts_mut((&raw mut value).cast::<u8>(), size_of::<T>()) };
    if bytes.iter().all(|&byte| byte == 0) {
        bytes.fill(1);
    }
    value
}

impl Sides {
    /// The sides are a dividend and its divisor, and the remainder must not wrap.
    #[inline(always)]
    pub fn __puna_remainder(self) -> Self {
        Self { is_remainder: true, ..self }
    }

    /// Whether the sides keep their signs and their order over `width` lanes, of which these are the first two.
    #[inline(always)]
    fn is_steady(self, second: Self, width: usize) -> bool {
        let last = |side: usize| {
            let (first, step) =
                (self.values[side], second.values[side].wrapping_sub(self.values[side]));
            let last = first.checked_add(step.checked_mul(width.cast_signed() - 1)?)?;
            let fits = self.bits == isize::BITS || i32::try_from(last).is_ok();
            (fits & ((first ^ last) >= 0)).then_some(last)
        };
        let ([left, right], Some(last_left), Some(last_right)) = (self.values, last(0), last(1))
        else {
            return false;
        };
        self.bits > 0
            && if self.is_remainder {
                left >= 0 && right > 0 && (0..right).contains(&(last_left - left + left % right))
            } else {
                ((left < right) == (last_left < last_right))
                    & ((left == right) == (last_left == last_right))
            }
    }
}

/// Whether no comparison changes over `width` lanes, given the sides of each in the first two.
#[inline(always)]
pub fn is_steady<const N: usize>(first: [Sides; N], second: [Sides; N], width: usize) -> bool {
    let mut is_steady = true;
    for bend in 0..N {
        is_steady &= first[bend].is_steady(second[bend], width);
    }
    is_steady
}

#[cfg(test)]
mod tests {
    use super::{is_steady, sides};

    #[test]
    fn the_lanes_of_a_steady_group_agree() {
        let near = |number: i32| (-9..9).map(move |offset| number.wrapping_add(offset));
        let interesting = || [0, 20, i32::MAX].into_iter().flat_map(near);
        let mut steady = [0; 2];
        for (first, limit) in
            interesting().flat_map(|first| interesting().map(move |limit| (first, limit)))
        {
            for step in [0, 1, 2, -1, i32::MAX / 2, i32::MIN] {
                let lanes: [i32; 8] =
                    std::array::from_fn(|lane| first.wrapping_add(step.wrapping_mul(lane as i32)));
                // SAFETY: they are integers.
                let [one, two] = [0, 1].map(|lane| unsafe { sides(&lanes[lane], &limit, true) });
                if is_steady([one], [two], 8) {
                    let order = |left: i32| {
                        (left.cmp(&limit), left.cast_unsigned().cmp(&limit.cast_unsigned()))
                    };
                    assert!(
                        lanes.iter().all(|&left| order(left) == order(first)),
                        "{lanes:?} and {limit}"
                    );
                    steady[0] += 1;
                }
                if is_steady([one.__puna_remainder()], [two], 8) {
                    let rests = lanes.map(|left| left % limit);
                    assert!(
                        rests.windows(2).all(|pair| pair[1] - pair[0] == step),
                        "{lanes:?} by {limit}"
                    );
                    steady[1] += 1;
                }
            }
        }
        assert!(steady.iter().all(|&count| count > 1000), "{steady:?}");
    }
}
