//! The parameters of a kernel.

use crate::ir::{Label, Port, Type};

/// The ports of a parameter, nested as its structs are.
#[derive(Debug)]
pub enum Shape {
    Port(Port),
    /// A port, and after it one for a value of this type, which only its intrinsics read.
    WithValue(Port, Type),
    Group(Vec<(Label, Shape)>),
}

impl Shape {
    /// An array of parameters. It is a group whose labels are the indices, in brackets.
    pub fn array(elements: impl IntoIterator<Item = Self>) -> Self {
        let labelled = |(position, shape)| (Label::element(position), shape);
        Self::Group(elements.into_iter().enumerate().map(labelled).collect())
    }

    /// Names the members of a group.
    #[must_use]
    pub fn labelled(mut self, labels: impl IntoIterator<Item = Label>) -> Self {
        if let Self::Group(members) = &mut self {
            members.iter_mut().zip(labels).for_each(|(member, label)| member.0 = label);
        }
        self
    }
}
