use super::{Stage, verify};
use crate::testing::*;

#[track_caller]
fn assert_rejected(kernel: &Kernel, stage: Stage, rule: &str) {
    let layout = Layout::new(kernel, &Summary::of(&item_kernel(|_| {})), false);
    let fault = verify(kernel, &layout, stage).expect_err(rule);
    assert!(fault.contains(rule), "{fault}");
}

#[track_caller]
fn rejects(rule: &str, build: impl FnOnce(&Builder<'_>)) {
    assert_rejected(&item_kernel(build), Stage::Items, rule);
}

#[track_caller]
fn rejects_in_frame(stage: Stage, rule: &str, build: impl FnOnce(&Builder<'_>)) {
    assert_rejected(&frame_kernel(8, build), stage, rule);
}

#[test]
fn a_fault_quotes_its_statement() {
    rejects("`p2[own] = true`: the types differ", |b| b.store(own(OUT), Operand::truth(true)));
}

#[test]
fn ids_must_name_something() {
    rejects("names nothing", |b| b.store(own(OUT), Variable(9)));
    rejects("names nothing", |b| b.store(own(PortId(9)), word(0)));
    rejects("names nothing", |b| b.push(Statement::Report(SiteId(9), Vec::new())));
    rejects("no such axis", |b| {
        _ = b.compute(Scalar::USIZE, Computation::Coordinate(Coordinate::Item, 1))
    });
}

#[test]
fn types_must_agree() {
    rejects("types differ", |b| _ = b.add(unknown(b), Operand::Constant(Scalar::U8, 1)));
    rejects("types differ", |b| b.when(unknown(b), || {}));
    rejects("types differ", |b| _ = b.load(Place { ty: Scalar::F32.into(), ..own(IN) }));
    rejects("sizes differ", |b| _ = b.compute(Scalar::F64, Computation::Reinterpret(word(0))));
    rejects("integer is needed", |b| _ = b.load(table(Operand::Constant(Scalar::F32, 0))));
    rejects("number is needed", |b| _ = b.compute(array(2), Computation::Convert(word(0))));
    rejects("does not fit", |b| b.store(own(OUT), word(1 << 32)));
    rejects("no such part", |b| _ = b.load(Place { path: vec![Step::Field(0)], ..own(IN) }));
    rejects("other values", |b| b.push(Statement::Report(SiteId(0), vec![word(1)])));
}

#[test]
fn a_variable_is_assigned_before_it_is_read() {
    rejects("before it is assigned", |b| b.store(own(OUT), b.variable(Scalar::U32, "unset")));
}

#[test]
fn ports_are_used_as_their_kinds_allow() {
    rejects("cannot be written", |b| b.store(own(IN), word(0)));
    rejects("cannot be written", |b| _ = b.atomic(AtomicOp::Add, table(word(0)), word(1)));
    rejects("another kind", |b| _ = b.load(own(TABLE)));
    rejects("another kind", |b| b.push(Statement::Accumulate { port: OUT, value: word(1) }));
}

#[test]
fn a_jump_leads_out_of_an_enclosing_block_and_stays_in_its_phase() {
    rejects("out of no block", |b| _ = (b.labelled(|_| {}), b.push(Statement::Exit(Target(1)))));
    rejects("one label", |b| b.labelled(|end| b.push(Statement::Labelled(end, Vec::new()))));
    rejects_in_frame(Stage::Items, "out of a phase", |b| {
        b.labelled(|end| phase(b, || b.push(Statement::Exit(end))))
    });
}

#[test]
fn all_threads_reach_what_needs_them_all() {
    rejects("needs a whole frame", |b| phase(b, || {}));
    rejects_in_frame(Stage::Items, "needs a whole frame", |b| phase(b, || phase(b, || {})));
    rejects_in_frame(Stage::Items, "needs a whole frame", |b| {
        phase(b, || _ = b.compute(Scalar::Bool, Computation::Vote(coin(b))))
    });
    rejects_in_frame(Stage::Mixed, "barrier is inside a phase", |b| phase(b, || b.barrier()));
    rejects_in_frame(Stage::Items, "needs an item", |b| b.when(coin(b), || phase(b, || {})));
    rejects_in_frame(Stage::Items, "needs an item", |b| _ = slot(b));
}

#[test]
fn each_stage_has_only_its_own_operations() {
    rejects("operation of threads", |b| b.barrier());
    rejects("operation of threads", |b| {
        _ = b.compute(Scalar::U32, Computation::Position(GridQuery::Thread, 0))
    });
    rejects_in_frame(Stage::Threads, "operation of items", |b| b.push(Statement::Abandon));
    rejects_in_frame(Stage::Threads, "operation of items", |b| _ = argument(b));
}

#[test]
fn threads_reach_memory_as_the_layout_says() {
    let at = |argument| Pointer::new(ArgumentId(argument), word(0));
    let place = |argument| Place::whole(Root::Memory(at(argument)), Scalar::U32.into());
    rejects_in_frame(Stage::Threads, "another kind", |b| _ = b.load(place(0)));
    rejects_in_frame(Stage::Threads, "cannot be written", |b| b.store(place(1), word(0)));
    rejects_in_frame(Stage::Threads, "power of two", |b| {
        _ = b.compute(array(3), Computation::LoadPack(at(1)))
    });
}
