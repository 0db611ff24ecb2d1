//! Small kernels for the tests of passes, and short ways to look at what becomes of them.

pub use crate::analysis::Summary;
pub use crate::ir::build::{Builder, word};
pub use crate::ir::*;
pub use crate::layout::Layout;
pub use crate::{DeviceProfile, Variant};

use crate::passes::{self, ThreadPlan};
use crate::{PrintedKernel, print};

/// A device like a CUDA card.
pub const WARPS: DeviceProfile = DeviceProfile {
    dialect: &print::CUDA,
    most_threads: 1024,
    shuffle_width: Some(32),
    shared_bytes: 48 << 10,
    private_bytes_per_block: usize::MAX,
    has_atomic_volatile: true,
    may_loop_over_threads: false,
    is_cpu: false,
    prefers_wide_indices: false,
};

/// A device like a CPU under OpenCL.
pub const LOOPS: DeviceProfile = DeviceProfile {
    dialect: &print::OPENCL,
    shuffle_width: None,
    private_bytes_per_block: 1 << 20,
    has_atomic_volatile: true,
    may_loop_over_threads: true,
    prefers_wide_indices: false,
    ..WARPS
};

/// Every kernel here has these ports of `u32`, and one site whose message has no values.
pub const VALUE: PortId = PortId(0);
pub const IN: PortId = PortId(1);
pub const OUT: PortId = PortId(2);
pub const TABLE: PortId = PortId(3);
/// The port that [`item_kernel_with`] adds.
pub const EXTRA: PortId = PortId(4);

pub fn item_kernel(build: impl FnOnce(&Builder<'_>)) -> Kernel {
    let mut kernel = Kernel { name: "sample", rank: 1, ..Kernel::default() };
    for kind in [PortKind::Value, PortKind::In, PortKind::Out, PortKind::Table] {
        kernel.ports.push(port(kind, Scalar::U32));
    }
    kernel.sites.push(FailureSite {
        wording: Wording::plain("wrong"),
        subject: None,
        file: "sample.rs",
        line: 1,
    });
    build::rebuild(&mut kernel, |b, _| build(b));
    kernel
}

pub fn item_kernel_with(
    kind: PortKind,
    element: Scalar,
    build: impl FnOnce(&Builder<'_>),
) -> Kernel {
    let mut kernel = item_kernel(build);
    kernel.ports.push(port(kind, element));
    kernel
}

pub fn frame_kernel(items: usize, build: impl FnOnce(&Builder<'_>)) -> Kernel {
    Kernel { frame: Some(vec![items]), ..item_kernel(build) }
}

fn port(kind: PortKind, element: Scalar) -> Port {
    Port {
        name: String::new(),
        kind,
        element: element.into(),
        rank: usize::from(kind != PortKind::Value),
    }
}

pub fn array(words: usize) -> Type {
    Type::Array(Type::from(Scalar::U32).into(), words)
}

pub fn own(port: PortId) -> Place {
    Place::whole(Root::Own(port), Scalar::U32.into())
}

pub fn table(index: Operand) -> Place {
    Place::whole(Root::Element(TABLE, vec![index], Safety::Checked), Scalar::U32.into())
}

pub fn extra(index: Operand) -> Place {
    Place { root: Root::Element(EXTRA, vec![index], Safety::Checked), ..table(index) }
}

/// A `u32` that is the same for all items.
pub fn argument(b: &Builder<'_>) -> Operand {
    b.load(Place::whole(Root::Argument(VALUE), Scalar::U32.into()))
}

/// A `u32` that differs from item to item.
pub fn unknown(b: &Builder<'_>) -> Operand {
    b.load(own(IN))
}

/// A `bool` that differs from item to item.
pub fn coin(b: &Builder<'_>) -> Operand {
    b.equal(unknown(b), word(0))
}

pub fn slot(b: &Builder<'_>) -> Operand {
    b.compute(Scalar::USIZE, Computation::Slot)
}

pub fn extent(b: &Builder<'_>) -> Operand {
    b.compute(Scalar::USIZE, Computation::Extent { port: TABLE, axis: 0 })
}

pub fn neighbour(b: &Builder<'_>, offset: Operand) -> Operand {
    b.compute(Scalar::U32, Computation::Neighbour { port: EXTRA, offsets: vec![offset] })
}

pub fn phase(b: &Builder<'_>, body: impl FnOnce()) {
    b.push(Statement::Phase(Participants::Items, b.nested(body)));
}

/// Ends the item with a failure unless `condition` holds.
pub fn check(b: &Builder<'_>, condition: Operand) {
    b.push(Statement::If(
        condition,
        Vec::new(),
        vec![Statement::Report(SiteId(0), Vec::new()), Statement::Abandon],
    ));
}

/// `for k in 0..passes`, as lowering writes it.
pub fn counted(b: &Builder<'_>, passes: usize, body: impl FnOnce(Operand)) {
    let counter = b.named("k", word(0));
    b.labelled(|end| {
        let pass = b.nested(|| {
            b.branch(b.less(counter, word(passes)), || {}, || b.push(Statement::Exit(end)));
            body(counter.into());
            b.define(counter, Computation::Binary(BinaryOp::Add, counter.into(), word(1)));
        });
        b.push(Statement::Loop(Some(passes), pass));
    });
}

pub fn endless(b: &Builder<'_>, body: impl FnOnce(Target)) {
    b.labelled(|end| b.push(Statement::Loop(None, b.nested(|| body(end)))));
}

/// A loop whose length depends on data.
pub fn hazard(b: &Builder<'_>) {
    endless(b, |end| b.when(coin(b), || b.push(Statement::Exit(end))));
}

/// The kernel as the pass of this name leaves it. All passes run, and each result is verified.
pub fn stage(pass: &str, kernel: &Kernel, profile: DeviceProfile, variant: Variant) -> Kernel {
    let (summary, mut seen) = (Summary::of(kernel), None);
    let layout = Layout::new(kernel, &summary, false);
    let (plan, mut kernel) = ThreadPlan::new(kernel, &summary, &layout, profile, variant);
    passes::run(&mut kernel, &plan, &mut |name, kernel| {
        if name == pass {
            seen = Some(kernel.clone());
        }
    });
    seen.expect("a pass has that name")
}

pub fn after(pass: &str, kernel: &Kernel, profile: DeviceProfile) -> Kernel {
    stage(pass, kernel, profile, Variant::Direct)
}

pub fn output(kernel: &Kernel, profile: DeviceProfile, variant: Variant) -> PrintedKernel {
    let summary = Summary::of(kernel);
    let layout = Layout::new(kernel, &summary, profile.may_loop_over_threads);
    crate::compile(kernel, &summary, &layout, profile, variant)
}

/// How often `text` is in the text form.
pub fn count(kernel: &Kernel, text: &str) -> usize {
    kernel.to_string().matches(text).count()
}

/// The text form of the body, on one line.
pub fn body_text(kernel: &Kernel) -> String {
    let (text, tables) =
        (kernel.to_string(), Kernel { body: Vec::new(), ..kernel.clone() }.to_string());
    text[tables.len()..].split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The control flow and the notable operations, without operands, as in `if(atomic, exit) barrier`.
pub fn outline(kernel: &Kernel) -> String {
    outline_of(kernel, &kernel.body)
}

fn outline_of(kernel: &Kernel, code: &[Statement]) -> String {
    let one = |statement: &Statement| {
        let head = kernel.head(statement);
        if matches!(statement, Statement::Define(..) | Statement::Store(..)) {
            let notable = ["atomic", "vote", "shuffle_up", "load_pack", "fold"];
            return notable
                .into_iter()
                .find(|name| head.contains(&format!("= {name}")))
                .map(str::to_owned);
        }
        let name = head.split(' ').next()?;
        let sides = statement
            .nested()
            .enumerate()
            .filter(|(side, code)| !code.is_empty() || *side == 0 && name != "unless");
        let sides: Vec<_> = sides.map(|(_, code)| outline_of(kernel, code)).collect();
        Some(if sides.is_empty() {
            name.to_owned()
        } else {
            format!("{name}({})", sides.join(", "))
        })
    };
    code.iter().filter_map(one).collect::<Vec<_>>().join(" ")
}
