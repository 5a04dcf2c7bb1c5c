//! Solves the values that a loop carries as functions of its trip number.

use crate::extract::memory::{Cell, Known, Slot, Value};
use crate::extract::skeleton::OpId;
use crate::extract::symbols::{Symbols, serial};
use crate::sym::{Atom, Cond, Domain, Facts, Function, Poly, Symbol};

/// A cell that the trips of a loop change.
pub(super) struct Carried {
    pub cell: Cell,
    /// An example of its contents, for their type.
    pub like: Slot,
    /// Its value, or its offset if it is a pointer, at the start of a trip.
    pub symbol: Symbol,
    /// The operation that stands for that value.
    pub op: OpId,
    pub before: Option<Value>,
    /// The value of `symbol` in the first trip.
    pub start: Option<Poly>,
    pub after_trip: Option<Value>,
}

/// The number in a value, or the offset of a pointer.
pub(super) fn position(value: &Value) -> Option<Poly> {
    match &value.known {
        Known::Number(poly) => Some(poly.clone()),
        Known::Truth(cond) => Some(cond.indicator()),
        Known::Pointer(pointer) => Some(pointer.offset.clone()),
        _ => None,
    }
}

/// Resolves each carried symbol that has a closed form in `index`, for trips in which `stays` holds.
pub(super) fn solve(symbols: &mut Symbols, carried: &mut [Carried], index: &Symbol, stays: &Cond, first_symbol: usize) {
    let going_on = |poly: Poly| {
        poly.rewrite(&mut |atom| match atom {
            Atom::Holds(cond) => Some(cond.assuming(stays).indicator()),
            _ => None,
        })
    };
    let mut open: Vec<(&Carried, &Poly, Poly)> = carried
        .iter()
        .filter_map(|one| Some((one, one.start.as_ref()?, going_on(position(one.after_trip.as_ref()?)?))))
        .collect();
    // Pointers that trade arrays keep their offsets.
    open.retain(|(one, start, _)| {
        let targets = [&one.before, &one.after_trip].map(|value| match value.as_ref().map(|value| &value.known) {
            Some(Known::Pointer(pointer)) => Some(pointer.object),
            _ => None,
        });
        let is_swapped = targets[0].is_some()
            && targets[0] != targets[1]
            && one.after_trip.as_ref().is_some_and(|after| carried.iter().any(|other| after.source == Some(other.op)));
        if is_swapped {
            symbols.resolve(&one.symbol, (*start).clone());
        }
        !is_swapped
    });
    loop {
        let before = open.len();
        open.retain(|(one, start, next)| {
            let next = next.bind(&mut |symbol| {
                (serial(symbol) >= first_symbol && symbols.is_resolved(symbol))
                    .then(|| symbols.expand(&Poly::symbol(symbol)))
            });
            let is_fixed = |poly: &Poly| {
                !poly.any_symbol(&mut |symbol| serial(symbol) >= first_symbol && symbols.is_unknown(symbol))
            };
            let solution = closed_form(&one.symbol, start, &next, index, &is_fixed);
            solution.map(|solution| symbols.resolve(&one.symbol, solution)).is_none()
        });
        if open.len() == before {
            return;
        }
    }
}

/// The value in trip `index` of something that starts as `start` and goes from `itself` to `next`.
fn closed_form(
    itself: &Symbol,
    start: &Poly,
    next: &Poly,
    index: &Symbol,
    is_fixed: &dyn Fn(&Poly) -> bool,
) -> Option<Poly> {
    let trip = Poly::symbol(index);
    if let Some(Atom::Apply(Function::Quotient | Function::Floor, parts)) = next.as_atom()
        && parts[0].as_symbol() == Some(itself)
        && parts[1].as_i64().is_some_and(|divisor| divisor > 1)
    {
        return Some(start.floor_div(&parts[1].raised_to(&trip)));
    }
    let (factor, step) = next.linear_in(itself).filter(|(_, step)| is_fixed(step))?;
    match factor.as_i64()? {
        1 if !step.mentions(index) => Some(start + &(step * trip)),
        1 => {
            let earlier = Symbol::from("$earlier");
            let steps = Domain::default()
                .with_loop(&earlier, &trip)
                .sum(&step.substitute(index, &Poly::symbol(&earlier)), &Facts::new([trip]));
            Some(start + &steps.ok()?)
        }
        0 => Some(Poly::select(&Cond::equals_zero(&trip), start, &step.substitute(index, &trip.plus(-1)))),
        -1 if !step.mentions(index) => {
            let parity = &trip - &trip.floor_div(&Poly::int(2)).scale(&2.into());
            Some(start + &((&(&step - start) - start) * parity))
        }
        2.. if step.is_zero() => Some(start * &factor.raised_to(&trip)),
        _ => None,
    }
}
