//! Arguments that are batches. Each is a table, and a variable that points at one member at a time.

use super::Printer;
use crate::ir::ArgumentId;
use crate::layout::{ArgumentKind, Sharing};

impl Printer<'_> {
    /// The type of a pointer to the elements of an argument.
    fn to_elements(&self, argument: ArgumentId) -> String {
        let ArgumentKind::Pointer { element, sharing, .. } = &self.plan.layout.arguments[argument]
        else {
            unreachable!("a batch takes the place of a pointer")
        };
        let constness = if *sharing == Sharing::ReadOnly { "const " } else { "" };
        format!("{}{constness}{}*", self.dialect.to_global, self.type_name(element))
    }

    /// The parameter for a batch, and the lines that start its variables. `offset` is that of a whole allocation.
    pub(super) fn batch_parameter(
        &self,
        name: ArgumentId,
        offset: Option<String>,
    ) -> (String, String) {
        let (pointer, global, restrict) =
            (self.to_elements(name), self.dialect.to_global, self.dialect.restrict);
        let variable = format!("    {pointer} {name} = 0;\n");
        let Some(offset) = offset else {
            return (format!("{pointer} const* {restrict}{name}_members"), variable);
        };
        let table = format!("{global}const u64*");
        let lines =
            format!("    {table} const {name}_members = ({table})({name}_whole + {offset});\n");
        (format!("{global}const u8* {name}_whole"), lines + &variable)
    }

    pub(super) fn member(&self, name: ArgumentId, member: &str) -> String {
        let batch = self.plan.layout.batch(name).expect("the verifier has seen to that");
        if batch.allocations.is_empty() {
            return format!("{name} = {name}_members[{member}];");
        }
        let pointer = self.to_elements(name);
        // Without a default, PoCL 3.1 sees a path that never ends, and may then run a block's first thread twice.
        let case = |(number, allocation)| {
            let label = if number == 0 { "default".to_owned() } else { format!("case {number}") };
            format!("{label}: {name} = ({pointer}){allocation}; break;\n")
        };
        let cases: String = batch.allocations.iter().enumerate().map(case).collect();
        let bytes = format!("({}u8*){name}", self.dialect.to_global);
        format!(
            "switch ({member}) {{\n{cases}}}\n{name} = ({pointer})({bytes} + {name}_members[{member}]);"
        )
    }
}
