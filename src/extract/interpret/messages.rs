//! What MPI calls send, as seen from one rank.

use super::Interpreter;
use super::library::without_casts;
use super::place::Place;
use crate::aspen::vocabulary;
use crate::error::Result;
use crate::extract::memory::{Known, ObjectId, Slot, Value};
use crate::extract::skeleton::{Event, Given};
use crate::extract::symbols::{Meaning, Origin, Parameter};
use crate::ir::{Expr, Type};
use crate::sym::{Function, Poly};

const RANK: &str = "mpi_rank";
const SIZE: &str = "mpi_size";
/// The stand-in header defines each datatype as its bytes, and none is larger than this.
const LARGEST_DATATYPE: i64 = 32;

/// How many times a call sends its buffer.
enum Fanout {
    Once,
    /// In the rounds of a binary tree.
    Tree,
    ToEveryOther,
}

/// The position of the count, which the datatype follows, and how often that much is sent.
fn sending(action: &str) -> Option<(usize, Fanout)> {
    Some(match action.strip_prefix('i').unwrap_or(action) {
        "send" | "ssend" | "bsend" | "rsend" | "sendrecv" | "sendrecv_replace" | "gather" | "gatherv" | "put"
        | "get" | "accumulate" => (1, Fanout::Once),
        "bcast" => (1, Fanout::Tree),
        "reduce" | "allreduce" | "scan" | "exscan" => (2, Fanout::Tree),
        "allgather" | "allgatherv" | "alltoall" | "scatter" => (1, Fanout::ToEveryOther),
        _ => return None,
    })
}

impl Interpreter<'_> {
    fn communicator_parameter(&mut self, name: &str) -> Poly {
        let least = i64::from(name == SIZE);
        let parameter =
            Parameter { least: Some(least), ..Parameter::new(name, Some(Poly::int(least)), Origin::Declared) };
        Poly::symbol(
            self.named.entry(name.to_owned()).or_insert_with(|| self.symbols.create(Meaning::Parameter(parameter))),
        )
    }

    /// Runs a call that sends or that asks for the rank or size; false if `name` is not one.
    pub(super) fn message_passing(
        &mut self,
        call: &Expr,
        name: &str,
        arguments: &[Expr],
        values: &[Value],
    ) -> Result<bool> {
        let name = name.to_lowercase();
        let Some(action) = name.strip_prefix("mpi_") else { return Ok(false) };
        if let ("comm_rank" | "comm_size", Some(Known::Pointer(pointer))) =
            (action, values.get(1).map(|value| &value.known))
        {
            let value = Value::number(self.communicator_parameter(if action == "comm_rank" { RANK } else { SIZE }));
            self.write(&Place { pointer: pointer.clone(), source: None }, value, &Type::INT, &call.at)?;
            return Ok(true);
        }
        let Some((position, fanout)) = sending(action).filter(|(position, _)| position + 1 < values.len()) else {
            if matches!(action, "alltoallv" | "scatterv" | "reduce_scatter" | "start" | "startall") {
                self.note(&call.at, format!("the messages of `{name}` are left out"));
            }
            return Ok(false);
        };
        let (buffer, datatype) = (&without_casts(&arguments[position - 1]).ty, self.number(&values[position + 1]));
        let element = match datatype.as_i64() {
            Some(1..=LARGEST_DATATYPE) => datatype,
            _ => self.size_of(buffer.target().unwrap_or(buffer).element())?,
        };
        let ranks = self.communicator_parameter(SIZE);
        let times = match fanout {
            Fanout::Once => Poly::int(1),
            Fanout::Tree => Function::Log2.of(&[ranks]).ceil(),
            Fanout::ToEveryOther => ranks.plus(-1),
        };
        let amount = self.number(&values[position]) * element * times;
        let demand = Given { resource: vocabulary::MESSAGES.to_owned(), amount, object: None, traits: Vec::new() };
        self.event(Event::Given { label: None, tasks: None, demands: vec![demand] }, &call.at);
        let received = if action == "sendrecv" { Some(5) } else { (position == 2).then_some(1) };
        if let Some(place) = received.filter(|place| *place < values.len()) {
            self.forget_outputs(&arguments[place..=place], &values[place..=place], false, call)?;
        } else if let ("bcast" | "ibcast", Known::Pointer(buffer), Some(root)) =
            (action, &values[0].known, values.get(3))
        {
            let root = self.number(root);
            self.take_from_rank(buffer.object, &root);
        }
        Ok(true)
    }

    /// Gives `object` the numbers that it holds on the rank `root`.
    fn take_from_rank(&mut self, object: ObjectId, root: &Poly) {
        let Some(rank) = self.named.get(RANK).cloned() else { return };
        let on_root = |(offset, slot): (&Poly, &Slot)| match &slot.value.known {
            Known::Number(own) if own.mentions(&rank) => {
                Some((offset.clone(), Slot { value: Value::number(own.substitute(&rank, root)), ..slot.clone() }))
            }
            _ => None,
        };
        for (offset, slot) in self.memory.cells_of(object).filter_map(on_root).collect::<Vec<_>>() {
            self.memory.set((object, offset), Some(slot));
        }
    }
}
