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
    /// The faults that it may report. If there are any, it must report one.
    pub faults: StepSet,
}

impl History {
    /// Puts a queue's next operation after `other`. A queue keeps its first failure.
    pub fn follow(&mut self, other: Self) {
        self.gates |= other.gates;
        if self.faults == 0 {
            self.faults = other.faults;
        }
    }

    /// The history of two things that one operation uses.
    pub fn and(self, other: Self) -> Self {
        Self { gates: self.gates | other.gates, faults: self.faults | other.faults }
    }

    /// Checks that `outcome` fails if and only if this history has a fault, and with one of those faults.
    /// Returns the value of a success.
    pub fn judge<T>(self, outcome: puna::Result<T>) -> anyhow::Result<Option<T>> {
        let mut faults = (0..StepSet::BITS).filter(|step| self.faults >> step & 1 == 1);
        match outcome {
            Ok(value) if self.faults == 0 => Ok(Some(value)),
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

    /// The same corner, with extents of at most `limit`.
    pub fn within(self, limit: [usize; 2]) -> Self {
        Self { extents: [0, 1].map(|axis| self.extents[axis].min(limit[axis])), ..self }
    }
}

/// The model of a buffer.
pub struct BufferModel {
    pub extents: [usize; 2],
    pub elements: Vec<u32>,
    /// What its contents depend on.
    pub written: History,
    /// The gates that hold any of its reads or writes so far, and so hold the next write.
    pub used: StepSet,
}

impl BufferModel {
    /// A buffer whose memory may still be in use behind `gates`.
    pub fn new(extents: [usize; 2], gates: StepSet) -> Self {
        let written = History { gates, faults: 0 };
        Self { extents, elements: vec![0; extents[0] * extents[1]], written, used: gates }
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

    /// What a write of `area` comes after. Replacing everything leaves the old failures behind.
    pub fn before_writing(&self, area: Area) -> History {
        let keeps_some = area.extents != self.extents;
        History { gates: self.used, faults: if keeps_some { self.written.faults } else { 0 } }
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
