//! The text form of the IR, for people and tests. It is what `Display` writes, and nothing parses it.

use std::fmt::{self, Display, Formatter};

use super::{
    Computation, Kernel, Math, Operand, Place, Pointer, Root, Safety, Scalar, ScanKind, Statement,
    Step, Type, Unroll, Variable,
};

/// The name of an operation or a kind.
fn word(kind: impl fmt::Debug) -> String {
    let mut word = String::new();
    for letter in format!("{kind:?}").chars() {
        if letter.is_uppercase() && word.ends_with(char::is_alphanumeric) {
            word.push('_');
        }
        word.push(letter.to_ascii_lowercase());
    }
    word
}

fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(scalar) => f.write_str(&word(scalar)),
            Self::Array(element, length) => write!(f, "[{element}; {length}]"),
            Self::Record(fields) => write!(f, "({})", list(fields.iter().map(|(_, ty)| ty))),
        }
    }
}

impl Display for Kernel {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "kernel {}, rank {}", self.name, self.rank)?;
        self.frame.iter().try_for_each(|frame| write!(f, ", frame {frame:?}"))?;
        writeln!(f)?;
        for (id, port) in self.ports.entries() {
            writeln!(f, "{id}: {} of {} `{}`", word(port.kind), port.element, port.name)?;
        }
        for (id, global) in self.globals.entries() {
            writeln!(f, "{id}: {}{}", if global.is_atomic { "atomic " } else { "" }, global.ty)?;
        }
        for (id, (ty, _)) in self.constants.entries() {
            writeln!(f, "{id}: {ty}")?;
        }
        for (id, storage) in self.storage.entries() {
            let kind = if storage.is_shared { "shared" } else { "per_item" };
            writeln!(f, "{id}: {kind} {:?} of {}", storage.extents, storage.element)?;
        }
        for (id, site) in self.sites.entries() {
            let about = site.subject.map(|subject| format!(", about {}", subject.port));
            writeln!(f, "{id}: {:?}{}", site.wording.template(), about.unwrap_or_default())?;
        }
        self.lengths.iter().try_for_each(|(step, _)| writeln!(f, "length: {step:?}"))?;
        self.write_code(f, &self.body, 0)
    }
}

impl Kernel {
    /// What the text form and the C call a variable.
    pub fn name_of(&self, variable: Variable) -> String {
        match self.names.get(&variable) {
            Some(name) => format!("{name}_{}", variable.0),
            None => variable.to_string(),
        }
    }

    fn write_code(&self, f: &mut Formatter<'_>, code: &[Statement], depth: usize) -> fmt::Result {
        let margin = "  ".repeat(depth);
        for statement in code {
            let (head, mut nested) = (self.head(statement), statement.nested());
            let Some(first) = nested.next() else {
                writeln!(f, "{margin}{head}")?;
                continue;
            };
            writeln!(f, "{margin}{head} {{")?;
            self.write_code(f, first, depth + 1)?;
            if let Some(second) = nested.next().filter(|second| !second.is_empty()) {
                if !first.is_empty() {
                    writeln!(f, "{margin}}} else {{")?;
                }
                self.write_code(f, second, depth + 1)?;
            }
            writeln!(f, "{margin}}}")?;
        }
        Ok(())
    }

    /// A statement without its nested code.
    pub fn head(&self, statement: &Statement) -> String {
        let text = |operand: &Operand| self.operand_text(operand);
        match statement {
            Statement::Define(variable, computation) => {
                let ty = self.variables.get(*variable).map_or("?".to_owned(), Type::to_string);
                format!(
                    "{}: {ty} = {}",
                    self.name_of(*variable),
                    self.computation_text(computation)
                )
            }
            Statement::Store(place, value) => {
                format!("{} = {}", self.place_text(place), text(value))
            }
            Statement::If(condition, then, otherwise)
                if then.is_empty() && !otherwise.is_empty() =>
            {
                format!("unless {}", text(condition))
            }
            Statement::If(condition, ..) => format!("if {}", text(condition)),
            Statement::Loop(None, _) => "loop".to_owned(),
            Statement::Loop(Some(passes), _) => format!("loop at most {passes}"),
            Statement::Labelled(target, _) => format!("until {target}"),
            Statement::Exit(target) => format!("exit {target}"),
            Statement::Report(site, values) => {
                format!("report {site}({})", list(values.iter().map(text)))
            }
            Statement::Abandon => "abandon".to_owned(),
            Statement::Accumulate { port, value } => format!("accumulate {port}, {}", text(value)),
            Statement::Bin { port, bin, weight } => {
                format!("bin {port}[{}], {}", text(bin), text(weight))
            }
            Statement::Phase(participants, _) => format!("phase {}", word(participants)),
            Statement::Scan(scan) => {
                let kind = match &scan.kind {
                    ScanKind::TotalOnly => "reduce".to_owned(),
                    ScanKind::Inclusive => "scan".to_owned(),
                    ScanKind::Exclusive(first) => format!("scan from {}", text(first)),
                };
                let operands = list(scan.operands.map(|operand| self.name_of(operand)));
                let (total, combined) = (self.name_of(scan.total), text(&scan.combined));
                let slots = scan.length.map_or(String::new(), |end| format!("[..{}]", text(&end)));
                format!("{total} = {kind} {}{slots} by ({operands}) -> {combined}", scan.storage)
            }
            Statement::Exchange(super::Exchange { values, fetched, sources, width }) => {
                let sources = sources.map_or("all".to_owned(), |sources| sources.to_string());
                format!("{fetched} = exchange {values} from {sources} within {width}")
            }
            Statement::Item(_) => "item".to_owned(),
            Statement::For(counted) => {
                let [start, end, step] =
                    [counted.start, counted.end, counted.step].each_ref().map(text);
                let unroll = match counted.unroll {
                    Unroll::Freely => "",
                    Unroll::Fully => ", unrolled",
                    Unroll::Never => ", not unrolled",
                };
                format!("for {} in {start}..{end} by {step}{unroll}", self.name_of(counted.counter))
            }
            Statement::Barrier => "barrier".to_owned(),
            Statement::Member(argument, member) => format!("member {argument}, {}", text(member)),
            Statement::Divider => "divider".to_owned(),
            Statement::Fence => "fence".to_owned(),
            Statement::StorePack(pointer, value) => {
                format!("store_pack {}, {}", self.pointer_text(pointer), text(value))
            }
        }
    }

    fn computation_text(&self, computation: &Computation) -> String {
        let of = |name: &str, operands: &[Operand]| {
            format!("{name} {}", list(operands.iter().map(|operand| self.operand_text(operand))))
        };
        match computation {
            Computation::Copy(value) => self.operand_text(value),
            Computation::Zero => "zero".to_owned(),
            Computation::Load(place) => self.place_text(place),
            Computation::Binary(op, left, right) => of(&word(op), &[*left, *right]),
            Computation::Compare(comparison, left, right) => {
                of(&word(comparison), &[*left, *right])
            }
            Computation::Negate(value) => of("negate", &[*value]),
            Computation::Not(value) => of("not", &[*value]),
            Computation::Convert(value) => of("convert", &[*value]),
            Computation::Reinterpret(value) => of("reinterpret", &[*value]),
            Computation::Math(Math::Library(name), values) => of(name, values),
            Computation::Math(function, values) => of(&word(function), values),
            Computation::Atomic(op, place, values) => {
                of(&format!("atomic_{} {},", word(op), self.place_text(place)), values)
            }
            Computation::Select(condition, then, otherwise) => {
                of("select", &[*condition, *then, *otherwise])
            }
            Computation::Coordinate(kind, axis) => format!("{} {axis}", word(kind)),
            Computation::Slot => "slot".to_owned(),
            Computation::Extent { port, axis } => format!("extent {port}, {axis}"),
            Computation::Neighbour { port, offsets } => of(&format!("neighbour {port},"), offsets),
            Computation::Vote(value) => of("vote", &[*value]),
            Computation::Position(position, axis) => format!("{} {axis}", word(position)),
            Computation::Number(number) => format!("number {}", number.0),
            Computation::ShuffleUp(value, distance) => of("shuffle_up", &[*value, *distance]),
            Computation::Ballot(value) => of("ballot", &[*value]),
            Computation::Shuffle(value, lane) => of("shuffle", &[*value, *lane]),
            Computation::IsAligned(pointer, bytes) => {
                format!("is_aligned {}, {bytes}", self.pointer_text(pointer))
            }
            Computation::LoadPack(pointer) => format!("load_pack {}", self.pointer_text(pointer)),
        }
    }

    fn place_text(&self, place: &Place) -> String {
        let root = match &place.root {
            Root::Variable(variable) => self.name_of(*variable),
            Root::Constant(constant) => constant.to_string(),
            Root::Shared(storage, slot) => format!("{storage}[{}]", self.operand_text(slot)),
            Root::Argument(port) => port.to_string(),
            Root::Own(port) => format!("{port}[own]"),
            Root::Element(port, position, safety) => {
                let position = list(position.iter().map(|index| self.operand_text(index)));
                format!(
                    "{}{port}[{position}]",
                    if *safety == Safety::Promised { "unsafe " } else { "" }
                )
            }
            Root::Counter(port) => format!("{port}.length"),
            Root::Global(global) => global.to_string(),
            Root::PerItem(storage) => format!("{storage}[own]"),
            Root::Passed(argument) => argument.to_string(),
            Root::Memory(pointer) => self.pointer_text(pointer),
        };
        place.path.iter().fold(root, |text, step| match step {
            Step::Field(position) => format!("{text}.{position}"),
            Step::Chunk(length) => format!("{text}[..{length}]"),
            Step::Index(index) => format!("{text}[{}]", self.operand_text(index)),
        })
    }

    fn pointer_text(&self, Pointer { base, offset, shift }: &Pointer) -> String {
        match shift {
            Operand::Constant(_, 0) => format!("{base}[{}]", self.operand_text(offset)),
            _ => format!("{base}[{} + {}]", self.operand_text(offset), self.operand_text(shift)),
        }
    }

    fn operand_text(&self, operand: &Operand) -> String {
        match *operand {
            Operand::Variable(variable) => self.name_of(variable),
            Operand::Constant(Scalar::Bool, bits) => (bits != 0).to_string(),
            Operand::Constant(Scalar::F32, bits) => format!("{:?}", f32::from_bits(bits as u32)),
            Operand::Constant(Scalar::F64, bits) => format!("{:?}", f64::from_bits(bits)),
            Operand::Constant(ty, bits) => ty.integer(bits).to_string(),
        }
    }
}
