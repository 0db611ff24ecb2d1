//! How threads find their items, and blocks their frames. `launch::geometry` lays the grid out to match.

use super::dialect::Position;
use super::{Emitter, Variant, put};
use crate::ir::visit::any;
use crate::ir::{Computation, PortKind, Statement};

impl Emitter<'_> {
    /// Names the thread's number within its block, and the size of the block.
    pub(super) fn name_thread(&mut self) {
        let ask = |position| [0, 1, 2].map(|axis| self.dialect.position(position, axis));
        let ([x, y, z], [width, height, depth]) = (ask(Position::Thread), ask(Position::BlockSize));
        if self.kernel.frame.is_some() {
            put!(self, "const u32 thread = (u32){x}, threads = {};", self.threads);
        } else if self.summary.merges {
            put!(self, "const u32 thread = (u32)(({z} * {height} + {y}) * {width} + {x});");
            put!(self, "const u32 threads = (u32)({width} * {height} * {depth});");
        }
    }

    pub(super) fn walk_grid(&mut self) {
        let (rank, pack) = (self.kernel.rank, self.summary.pack.filter(|_| self.dialect.packs()));
        let mut counts = self.axes('e');
        if let Some(frame) = &self.kernel.frame {
            counts
                .iter_mut()
                .zip(frame)
                .for_each(|(count, size)| *count = format!("(({count} + {}) / {size})", size - 1));
        } else if let Some(pack) = pack {
            counts[rank - 1] =
                format!("(is_packed ? ({0} + {1}) / {pack} : {0})", counts[rank - 1], pack - 1);
        }
        let (leading, fastest) = counts.split_at(rank.saturating_sub(2));
        let mut totals: Vec<_> = fastest.iter().rev().cloned().collect();
        if !leading.is_empty() {
            totals.push(leading.join(" * "));
        }
        for (axis, total) in totals.iter().enumerate().rev() {
            self.open_axis(axis, total);
        }

        let letter = if self.kernel.frame.is_some() { 'f' } else { 'c' };
        let mut rest = "unit2".to_owned();
        for (axis, count) in leading.iter().enumerate().rev() {
            put!(
                self,
                "const idx {letter}{axis} = {};",
                if axis == 0 { rest.clone() } else { format!("{rest} % {count}") }
            );
            rest = format!("{rest} / {count}");
        }
        if rank > 1 {
            put!(self, "const idx {letter}{} = unit1;", rank - 2);
        }
        match pack {
            Some(pack) => self.packed_items(pack),
            None => {
                put!(self, "const idx {letter}{} = unit0;", rank - 1);
                if self.kernel.frame.is_some() { self.frame() } else { self.item() }
            }
        }
        totals.iter().for_each(|_| put!(self, "}}"));
    }

    fn open_axis(&mut self, axis: usize, total: &str) {
        let dialect = self.dialect;
        let ask = |position| dialect.position(position, axis);
        let (mut start, mut stride) = (ask(Position::Block), ask(Position::GridSize));
        if self.kernel.frame.is_none() {
            start = format!("{start} * {} + {}", ask(Position::BlockSize), ask(Position::Thread));
            stride = format!("{stride} * {}", ask(Position::BlockSize));
        }
        match (self.target.variant, &self.kernel.frame) {
            (Variant::Direct, frame) => {
                put!(self, "const idx unit{axis} = {start};");
                // There is exactly a block for each frame.
                if frame.is_some() {
                    put!(self, "{{")
                } else if axis == 0 && !dialect.packs() {
                    // A test of the whole block lets a CPU's compiler drop the masks from its vector accesses.
                    let end =
                        format!("({} + 1) * {}", ask(Position::Block), ask(Position::BlockSize));
                    put!(self, "if ({end} <= {total} || unit0 < {total}) {{")
                } else {
                    put!(self, "if (unit{axis} < {total}) {{")
                }
            }
            _ => put!(
                self,
                "for (idx unit{axis} = {start}; unit{axis} < {total}; unit{axis} += {stride}) {{"
            ),
        }
    }

    fn item(&mut self) {
        self.item_code(&self.kernel.body);
    }

    /// Code that reads windows is written twice, so that items away from the edges make no tests.
    pub(super) fn item_code(&mut self, code: &[Statement]) {
        let write = |emitter: &mut Self| emitter.abandonable(|emitter| emitter.block(code));
        let is_neighbour = |statement: &Statement| {
            matches!(statement, Statement::Define(_, Computation::Neighbour { .. }))
        };
        if self.is_packed || !any(code, &is_neighbour) {
            return write(self);
        }
        put!(self, "if ({}) {{", self.interior_test(&self.axes('c'), 1));
        self.is_interior = true;
        write(self);
        self.is_interior = false;
        put!(self, "}} else {{");
        write(self);
        put!(self, "}}");
    }

    /// Whether `items` items of a row, from `start`, lie in the launch with every window's radius around them.
    fn interior_test(&self, start: &[String], items: usize) -> String {
        let radius = |kind| if let PortKind::Window { radius } = kind { radius } else { 0 };
        let radius = self.kernel.ports.iter().map(|port| radius(port.kind)).max().unwrap_or(0);
        let tests = start.iter().enumerate().map(|(axis, start)| {
            let reach = radius + if axis + 1 == self.kernel.rank { items } else { 1 };
            format!("{start} >= {radius} && {start} + {reach} <= e{axis}")
        });
        tests.collect::<Vec<_>>().join(" && ")
    }

    /// A thread takes neighbouring items, and moves their elements in one access unless it is at an edge.
    fn packed_items(&mut self, pack: usize) {
        let last = self.kernel.rank - 1;
        put!(self, "const idx step = is_packed ? {pack} : 1, first = unit0 * step;");
        let is_whole = format!("is_packed && {}", self.interior_test(&self.pack_start(), pack));
        put!(self, "if ({is_whole}) {{");
        let stores = self.load_packs(pack);
        put!(self, "#pragma unroll");
        put!(self, "for (u32 part = 0; part < {pack}; part++) {{");
        put!(self, "const idx c{last} = first + part;");
        self.is_packed = true;
        self.item();
        self.is_packed = false;
        put!(self, "}}");
        stores.iter().for_each(|store| self.line(store));
        put!(self, "}} else {{");
        put!(self, "#pragma unroll 1");
        put!(
            self,
            "for (idx c{last} = first; c{last} < first + step && c{last} < e{last}; c{last}++) {{"
        );
        self.item();
        put!(self, "}}");
        put!(self, "}}");
    }

    /// Returns the statements that store the packs of the outputs.
    fn load_packs(&mut self, pack: usize) -> Vec<String> {
        let mut stores = Vec::new();
        for (number, port) in self.kernel.ports.iter().enumerate() {
            if self.summary.pack_of(number).is_none() {
                continue;
            }
            let (element, bytes) = (self.type_name(&port.element), pack * port.element.size());
            self.definitions +=
                &format!("struct alignas({bytes}) pack{number} {{ {element} e[{pack}]; }};\n");
            if let PortKind::Window { .. } = port.kind {
                continue;
            }
            let constness = if port.kind == PortKind::In { "const " } else { "" };
            let in_memory = format!(
                "*({constness}pack{number}*)(m{number} + ({}))",
                self.offset(number, &self.pack_start())
            );
            match self.summary.overwritten[number] {
                true => put!(self, "pack{number} m{number}_pack = {{}};"),
                false => put!(self, "pack{number} m{number}_pack = {in_memory};"),
            }
            if port.kind == PortKind::Out {
                stores.push(format!("{in_memory} = m{number}_pack;"));
            }
        }
        stores
    }
}
