//! The parameters of a kernel.

use crate::ir::{Label, Port};

/// The ports of a parameter, nested as its structs are.
#[derive(Debug)]
pub enum Shape {
    Port(Port),
    Group(Vec<(Label, Shape)>),
}

impl Shape {
    /// Names the members of a group.
    #[must_use]
    pub fn labelled(mut self, labels: impl IntoIterator<Item = Label>) -> Self {
        if let Self::Group(members) = &mut self {
            members.iter_mut().zip(labels).for_each(|(member, label)| member.0 = label);
        }
        self
    }
}
