//! Statements.

use super::Printer;
use crate::ir::{Computation, Operand, Statement, Unroll};

impl Printer<'_> {
    pub(super) fn code(&self, code: &[Statement], depth: usize, out: &mut String) {
        let line = |out: &mut String, line: &str| {
            out.extend(std::iter::repeat_n("    ", depth).chain([line, "\n"]))
        };
        for statement in code {
            match statement {
                Statement::Labelled(target, body) => {
                    self.code(body, depth, out);
                    line(out, &format!("{target}:;"));
                }
                _ => {
                    self.head(statement).lines().for_each(|head| line(out, head));
                    for (position, inner) in
                        statement.nested().filter(|inner| !inner.is_empty()).enumerate()
                    {
                        if position > 0 {
                            line(out, "} else {");
                        }
                        self.code(inner, depth + 1, out);
                    }
                    if statement.nested().next().is_some() {
                        line(out, "}");
                    }
                }
            }
        }
    }

    /// A statement, up to its nested code.
    fn head(&self, statement: &Statement) -> String {
        let text = |operand: &Operand| self.operand(*operand);
        match statement {
            Statement::Define(variable, computation) => {
                let (name, ty) =
                    (self.kernel.name_of(*variable), &self.kernel.variables[*variable]);
                match computation {
                    // C++ and OpenCL C share no expression for a struct of zeros.
                    Computation::Zero => {
                        format!("{{ const {} zero = {{0}}; {name} = zero; }}", self.type_name(ty))
                    }
                    _ => format!("{name} = {};", self.computation(ty, computation)),
                }
            }
            Statement::Store(place, value) => format!("{} = {};", self.place(place), text(value)),
            Statement::If(condition, then, _) => {
                format!("if ({}{}) {{", if then.is_empty() { "!" } else { "" }, text(condition))
            }
            Statement::Loop(..) => "for (;;) {".to_owned(),
            Statement::Labelled(..) => String::new(),
            Statement::Exit(target) => format!("goto {target};"),
            Statement::Report(site, values) => {
                let stream = self.plan.stream();
                let fields =
                    String::from_iter(values.iter().map(|value| format!(", (u64){}", text(value))));
                let state = format!(
                    "{}, {} + {}, {}",
                    stream.record, stream.scratch, stream.turn, stream.ticket
                );
                format!("{}({state}, {}{fields});", self.fail(values.len()), site.0)
            }
            Statement::For(counted) => {
                let [start, end, step] =
                    [counted.start, counted.end, counted.step].each_ref().map(text);
                let pragma = match counted.unroll {
                    Unroll::Freely => "",
                    Unroll::Fully => "#pragma unroll\n",
                    Unroll::Never => "#pragma unroll 1\n",
                };
                let counter = self.kernel.name_of(counted.counter);
                format!(
                    "{pragma}for ({counter} = {start}; {counter} < {end}; {counter} += {step}) {{"
                )
            }
            Statement::Barrier => self.dialect.barrier.to_owned(),
            Statement::Divider => "{ volatile u8 divider = 0; }".to_owned(),
            Statement::Fence => self.dialect.fence.to_owned(),
            Statement::Member(argument, member) => self.member(*argument, &text(member)),
            Statement::StorePack(pointer, value) => {
                format!(
                    "{}(&{}, {});",
                    self.store_pack(&self.kernel.type_of(*value)),
                    self.pointee(pointer),
                    text(value)
                )
            }
            Statement::Abandon
            | Statement::Accumulate { .. }
            | Statement::Bin { .. }
            | Statement::Phase(..)
            | Statement::Scan(_)
            | Statement::Exchange(_)
            | Statement::Item(_) => {
                unreachable!("the passes replace `{}`", self.kernel.head(statement))
            }
        }
    }
}
