//! Closures. A call runs the body among the variables of the function that made it.

use std::collections::HashMap;
use std::rc::Rc;

use puna_syntax::{Callable, Id};

use super::value::Val;
use super::{Flow, Lowering};
use crate::ir::Root;

#[derive(Clone)]
pub(super) struct Closure {
    code: &'static Callable,
    /// The position of the activation that made it, and that activation's number.
    maker: (usize, usize),
    /// With `move`, the variables as they were when it was made.
    moved: Option<Rc<HashMap<Id, Val>>>,
}

impl Lowering {
    pub(super) fn closure(&mut self, code: &'static Callable, moved: Option<&[Id]>) -> Flow<Val> {
        let maker = (self.current, self.activation().number);
        let Some(changing) = moved else {
            return Ok(Val::Closure(Closure { code, maker, moved: None }));
        };
        let mut variables = self.activation().variables.clone();
        for id in changing {
            if let Some(variable) = variables.get_mut(id) {
                *variable = self.copy_for_move(variable.clone())?;
            }
        }
        Ok(Val::Closure(Closure { code, maker, moved: Some(variables.into()) }))
    }

    /// Each copy of the closure would need state of its own, so [`store`](Self::store) refuses to change this.
    fn copy_for_move(&mut self, variable: Val) -> Flow<Val> {
        match variable {
            Val::Place(_) => {
                let copy = self.mutable(variable)?;
                if let Val::Place(place) = &copy
                    && let Root::Variable(variable) = place.root
                {
                    self.moved.push(variable);
                }
                Ok(copy)
            }
            Val::Group(members) => {
                let copy = |(label, member)| Ok((label, self.copy_for_move(member)?));
                members.into_iter().map(copy).collect::<Flow<_>>().map(Val::Group)
            }
            Val::Cursor(_) => self.refuse("a `move` closure takes a `mut` iterator: remove `move`"),
            _ => self.current_value(variable),
        }
    }

    pub(super) fn invoke(&mut self, closure: Val, arguments: Vec<Val>) -> Flow<Val> {
        match self.settled(closure)? {
            Val::Closure(Closure { code, maker: (position, number), moved }) => {
                let maker =
                    self.activations.get_mut(position).filter(|maker| maker.number == number);
                let Some(maker) = maker else {
                    return self.refuse("a closure outlives its function: write it in the caller");
                };
                let Some(moved) = moved else { return self.enter(position, code, arguments) };
                let outer = std::mem::replace(&mut maker.variables, Rc::unwrap_or_clone(moved));
                let result = self.enter(position, code, arguments);
                self.activations[position].variables = outer;
                result
            }
            Val::Choice(choice) => {
                self.dispatch(choice, &mut |lowering, one| lowering.invoke(one, arguments.clone()))
            }
            Val::Function(callee, at) => self.apply(callee(), arguments, at),
            _ => self.refuse("only closures and `#[func]` functions can be called"),
        }
    }
}
