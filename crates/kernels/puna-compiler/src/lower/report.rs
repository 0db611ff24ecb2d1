//! Failures and prints: the statements that send numbers to the host, which words them.

use puna_syntax::{LineId, Output, Text};

use super::value::{Val, extended, part_of};
use super::{Flow, Location, Lowering, Stop};
use crate::input::Fact;
use crate::ir::{
    AtomicOp, Comparison, Computation, FailureSite, GlobalUse, MOST_PRINTS, MOST_REPORTED_NUMBERS,
    Operand, Participants, Place, PortId, Prints, Root, Scalar, SiteId, Statement, Step, Subject,
    Type, Wording,
};
use crate::messages::{OUT_OF_BOUNDS, Pieces};

/// Every row of a launch's prints has room for the longest.
const MOST_PRINTED_NUMBERS: usize = 256;

/// Stands for the global that takes the prints.
static PRINTS: u8 = 0;

impl Lowering {
    /// The statement that fails the launch, and the number of its site.
    pub(super) fn report(
        &mut self,
        pieces: &[impl AsRef<str>],
        values: Vec<Operand>,
        at: Location,
    ) -> (Statement, SiteId) {
        let site = self.site(self.around_integers(pieces, &values), None, at);
        (Statement::Report(site, values), site)
    }

    fn around_integers(&self, pieces: &[impl AsRef<str>], values: &[Operand]) -> Wording {
        let is_signed = |&value| self.kernel.type_of(value).scalar().is_some_and(Scalar::is_signed);
        let pieces = pieces.iter().map(|piece| piece.as_ref().to_owned());
        Wording::Pieces(pieces.collect(), values.iter().map(is_signed).collect())
    }

    fn site(&mut self, wording: Wording, subject: Option<Subject>, at: Location) -> SiteId {
        self.kernel.sites.intern(FailureSite { wording, subject, file: at.file, line: at.line })
    }

    /// Ends the item with a failure unless `condition` holds.
    pub(super) fn require(
        &mut self,
        condition: Operand,
        pieces: Pieces,
        values: &[Operand],
        at: Location,
    ) {
        self.require_of(None, condition, pieces, values, at);
    }

    /// Like [`require`](Self::require), for a failure that may be about a parameter.
    pub(super) fn require_of(
        &mut self,
        subject: Option<Subject>,
        condition: Operand,
        pieces: Pieces,
        values: &[Operand],
        at: Location,
    ) {
        if condition != Operand::truth(true) {
            let site = self.site(self.around_integers(pieces, values), subject, at);
            let report = Statement::Report(site, values.to_vec());
            self.emit(Statement::If(condition, Vec::new(), vec![report, Statement::Abandon]));
        }
    }

    /// Checks an index along one axis of a parameter.
    pub(super) fn check_axis(
        &mut self,
        (port, axis): (PortId, usize),
        index: Operand,
        length: Operand,
        at: Location,
    ) {
        let is_inside = self.compare(Comparison::Less, index, length);
        let subject = Some(Subject { port, axis: Some(axis) });
        self.require_of(subject, is_inside, OUT_OF_BOUNDS, &[index, length], at);
    }

    /// `abort!` and its kin.
    pub(super) fn fail(&mut self, text: &'static Text, line: LineId) -> Flow<Val> {
        let (wording, numbers) = self.worded(text, line, MOST_REPORTED_NUMBERS)?;
        let at = self.locate(line);
        let site = self.site(wording, None, at);
        self.block.extend([Statement::Report(site, numbers), Statement::Abandon]);
        Err(Stop::Diverged)
    }

    /// `println!` and its kin.
    pub(super) fn print(&mut self, text: &'static Text, output: Output, line: LineId) -> Flow<Val> {
        let (wording, mut row) = self.worded(text, line, MOST_PRINTED_NUMBERS)?;
        let (site, prints) = self.add_print(wording, output);
        row.insert(0, Operand::Constant(Scalar::U64, site as u64));
        if self.kernel.frame.is_some() && self.phase.is_none() {
            // Every thread runs the code between phases.
            return self.phase(Participants::First, |lowering| lowering.append_row(&prints, &row));
        }
        self.append_row(&prints, &row).map(|()| Val::UNIT)
    }

    /// The position of a print among the kernel's, and the global that [`Prints`] describes.
    fn add_print(&mut self, wording: Wording, output: Output) -> (usize, Place) {
        let globals = &mut self.kernel.globals;
        let prints = self.kernel.prints.get_or_insert_with(|| {
            let unsized_yet =
                GlobalUse { declaration: &PRINTS, ty: Type::tuple([]), is_atomic: true };
            Prints { global: globals.push(unsized_yet), sites: Vec::new() }
        });
        prints.sites.push((wording, output));
        let row = Type::Array(Type::from(Scalar::U64).into(), prints.row_length());
        let rows = Type::Array(row.into(), MOST_PRINTS);
        let ty = Type::tuple([Scalar::U32.into(), Scalar::U32.into(), rows]);
        globals[prints.global].ty = ty.clone();
        (prints.sites.len() - 1, Place::whole(Root::Global(prints.global), ty))
    }

    /// Counts a print, and keeps it if there is room. The count has two halves, since not every device has
    /// 64-bit atomics.
    fn append_row(&mut self, prints: &Place, row: &[Operand]) -> Flow<()> {
        let word = |value: u32| Operand::Constant(Scalar::U32, value.into());
        let add = |lowering: &mut Self, half: usize, amount: u32| {
            let addition =
                Computation::Atomic(AtomicOp::Add, part_of(prints, half), vec![word(amount)]);
            lowering.compute(Scalar::U32, addition)
        };
        let position = add(self, 0, 1);
        let carries = self.compare(Comparison::Equal, position, word(u32::MAX));
        self.when(carries, |lowering| Ok(_ = add(lowering, 1, 1)))?;
        let fits = self.compare(Comparison::Less, position, word(MOST_PRINTS as u32));
        self.when(fits, |lowering| {
            let high_half = add(lowering, 1, 0);
            let has_not_wrapped = lowering.compare(Comparison::Equal, high_half, word(0));
            lowering.when(has_not_wrapped, |lowering| {
                let ty = Type::Array(Type::from(Scalar::U64).into(), row.len());
                let claimed = extended(&part_of(prints, 2), Step::Index(position), &ty);
                for (column, &number) in row.iter().enumerate() {
                    let number = lowering.convert(number, Scalar::U64);
                    lowering.emit(Statement::Store(part_of(&claimed, column), number));
                }
                Ok(())
            })
        })
    }

    /// Evaluates the values of `text`, and takes them apart into at most `most` integers.
    fn worded(
        &mut self,
        text: &'static Text,
        line: LineId,
        most: usize,
    ) -> Flow<(Wording, Vec<Operand>)> {
        let Some(slot) = text.formatter else {
            return Ok((Wording::plain(&text.template), Vec::new()));
        };
        let (mut numbers, mut types) = (Vec::new(), Vec::new());
        for value in &text.values {
            let value = self.evaluate(value).and_then(|value| self.settled(value))?;
            self.locate(line);
            let value = self.operand(value)?;
            types.push(self.kernel.type_of(value));
            self.take_apart(Val::Data(value), &mut numbers, most)?;
        }
        let pairs = types.into_iter().rfold(Type::tuple([]), |rest, ty| Type::tuple([ty, rest]));
        match self.fact(slot) {
            Fact::Format(describe, formatter) if describe() == pairs => {
                Ok((Wording::Formatted(&text.template, formatter, numbers.len()), numbers))
            }
            _ => self.refuse("a value in a message has another type on a device"),
        }
    }

    fn take_apart(&mut self, value: Val, numbers: &mut Vec<Operand>, most: usize) -> Flow<()> {
        let Type::Scalar(ty) = self.data_type(&value)? else {
            let mut parts = self.parts(value)?.into_iter();
            return parts.try_for_each(|part| self.take_apart(part, numbers, most));
        };
        if numbers.len() == most {
            return self.refuse(&format!("a message has more than {most} numbers: show fewer"));
        }
        let number = self.operand(value)?;
        numbers.push(match ty {
            Scalar::F32 | Scalar::F64 => {
                self.compute(ty.unsigned(), Computation::Reinterpret(number))
            }
            Scalar::Bool => self.convert(number, Scalar::U8),
            _ => number,
        });
        Ok(())
    }
}
