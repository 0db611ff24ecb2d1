//! The sequential model: what memory holds if each step ends before the next begins.

use std::ops::Range;

use anyhow::{bail, ensure};

/// A set of a program's steps: bit `n` stands for the step at position `n`.
pub type StepSet = u128;

/// What a result depends on: gates, which are host tasks that hold a queue until the test opens them, and
/// faults, which are steps that fail on purpose.
#[derive(Clone, Copy, Debug, Default)]
pub struct History {
    /// The gates that puna is entitled to wait for. Waiting for any other is a hang.
    pub gates: StepSet,
    /// The faults that it may report.
    pub faults: StepSet,
    /// Whether it must report one. A failure is free to spread beyond its box where puna does not tell boxes apart.
    pub must_fail: bool,
}

impl History {
    /// That of the step at `position`, which fails.
    pub fn fault(position: usize) -> Self {
        Self { gates: 0, faults: 1 << position, must_fail: true }
    }

    /// That of work which cannot fail.
    pub fn behind(gates: StepSet) -> Self {
        Self { gates, ..Self::default() }
    }

    /// Puts a queue's next operation after `other`. A queue keeps its first failure.
    pub fn follow(&mut self, other: Self) {
        *self = self.and(if self.must_fail { Self::behind(other.gates) } else { other });
    }

    /// The history of two things that one operation uses.
    pub fn and(self, other: Self) -> Self {
        Self {
            gates: self.gates | other.gates,
            faults: self.faults | other.faults,
            must_fail: self.must_fail || other.must_fail,
        }
    }

    /// Checks that `outcome` fails if it must, and only with one of this history's faults.
    /// Returns the value of a success.
    pub fn judge<T>(self, outcome: puna::Result<T>) -> anyhow::Result<Option<T>> {
        let mut faults = (0..StepSet::BITS).filter(|step| self.faults >> step & 1 == 1);
        match outcome {
            Ok(value) if !self.must_fail => Ok(Some(value)),
            Ok(_) => bail!("the failure of steps {:?} was lost", faults.collect::<Vec<_>>()),
            Err(error)
                if faults.any(|step| error.message().contains(&format!("fault {step};"))) =>
            {
                Ok(None)
            }
            Err(error) => bail!("an error that the model does not allow: {error:?}"),
        }
    }

    /// Like `judge`, and also checks that a success holds the `expected` elements.
    pub fn compare(
        self,
        outcome: puna::Result<impl AsRef<[u32]>>,
        expected: &[u32],
    ) -> anyhow::Result<()> {
        if let Some(found) = self.judge(outcome)? {
            let found = found.as_ref();
            ensure!(
                found.len() == expected.len(),
                "{} elements, not {}",
                found.len(),
                expected.len()
            );
            if found != expected
                && let Some(at) = found.iter().zip(expected).position(|(one, other)| one != other)
            {
                bail!("element {at} is {:#x}, and the model has {:#x}", found[at], expected[at]);
            }
        }
        Ok(())
    }
}

/// A rectangle within a buffer.
#[derive(Clone, Copy, Debug)]
pub struct Area {
    pub corner: [usize; 2],
    pub extents: [usize; 2],
}

impl Area {
    pub fn ranges(self) -> [Range<usize>; 2] {
        [0, 1].map(|axis| self.corner[axis]..self.corner[axis] + self.extents[axis])
    }

    pub fn count(self) -> usize {
        self.extents[0] * self.extents[1]
    }

    /// An axis along which the two share no index, if they share no element.
    pub fn axis_apart_from(self, other: Self) -> Option<usize> {
        let (own, others) = (self.ranges(), other.ranges());
        (0..2).find(|&axis| {
            own[axis].end <= others[axis].start || others[axis].end <= own[axis].start
        })
    }

    /// The same corner, with extents of at most `limit`.
    pub fn within(self, limit: [usize; 2]) -> Self {
        Self { extents: [0, 1].map(|axis| self.extents[axis].min(limit[axis])), ..self }
    }
}

/// How many boxes of one buffer puna promises to tell apart.
pub const MOST_BOXES: usize = 64;

/// What an operation does to a box.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Reads,
    Updates,
    Replaces,
}

/// The model of a buffer.
pub struct BufferModel {
    pub extents: [usize; 2],
    pub elements: Vec<u32>,
    /// Each use from the last write of the whole on.
    uses: Vec<(Area, Effect, History)>,
    /// At most how many boxes puna has been given in that time.
    pub boxes: usize,
    /// Whether queues can work on separate boxes of its memory at once.
    is_divisible: bool,
}

impl BufferModel {
    /// A buffer whose memory may still be in use behind `gates`.
    pub fn new(extents: [usize; 2], gates: StepSet, is_divisible: bool) -> Self {
        let elements = vec![0; extents[0] * extents[1]];
        let uses =
            vec![(Area { corner: [0, 0], extents }, Effect::Replaces, History::behind(gates))];
        Self { extents, elements, uses, boxes: 0, is_divisible }
    }

    pub fn area(&self, inset: Option<[[usize; 2]; 2]>) -> Area {
        let Some([corner, extents]) = inset else {
            return Area { corner: [0, 0], extents: self.extents };
        };
        let corner = [0, 1].map(|axis| corner[axis] % self.extents[axis]);
        Area {
            corner,
            extents: [0, 1].map(|axis| 1 + extents[axis] % (self.extents[axis] - corner[axis])),
        }
    }

    /// What a use of `area` comes after. Replacing everything leaves the old failures behind.
    pub fn before(&self, area: Area, effect: Effect) -> History {
        let clears = effect == Effect::Replaces && area.extents == self.extents;
        // One operation names two boxes at most.
        let is_exact = self.is_divisible && self.boxes + 2 <= MOST_BOXES;
        let imposed = |&(earlier_area, earlier, history): &(Area, Effect, History)| {
            let history = match earlier {
                Effect::Reads if effect == Effect::Reads => History::default(),
                _ if earlier == Effect::Reads || clears => History::behind(history.gates),
                _ => history,
            };
            match area.axis_apart_from(earlier_area) {
                None => history,
                Some(_) if is_exact => History::default(),
                Some(_) => History { must_fail: false, ..history },
            }
        };
        self.uses.iter().map(imposed).fold(History::default(), History::and)
    }

    /// Adds a use, whose `history` includes what [`before`](Self::before) gave.
    pub fn add_use(&mut self, area: Area, effect: Effect, history: History) {
        if area.extents != self.extents {
            self.boxes += 1;
        } else if effect != Effect::Reads {
            (self.uses, self.boxes) = Default::default();
        }
        self.uses.push((area, effect, history));
    }

    pub fn get(&self, area: Area) -> Vec<u32> {
        self.rows(area).map(|row| &self.elements[row]).collect::<Vec<_>>().concat()
    }

    pub fn set(&mut self, area: Area, elements: &[u32]) {
        for (row, elements) in self.rows(area).zip(elements.chunks(area.extents[1])) {
            self.elements[row].copy_from_slice(elements);
        }
    }

    pub fn rows(&self, area: Area) -> impl Iterator<Item = Range<usize>> + use<> {
        let ([rows, columns], width) = (area.ranges(), self.extents[1]);
        rows.map(move |row| row * width + columns.start..row * width + columns.end)
    }
}
