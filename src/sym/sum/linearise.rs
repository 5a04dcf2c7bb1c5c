//! Removes minima, maxima, roundings and indicators that depend on an index.

use super::{Piece, Sum, Summation};
use crate::sym::{Atom, Cond, Function, Poly, Symbol};

impl Summation<'_> {
    /// Sums `piece` by rewriting one such atom; `None` if it has none.
    pub(super) fn linearise(&mut self, piece: &Piece) -> Option<Sum> {
        let removable = |atom: &&Atom| {
            let kind = match atom {
                Atom::Holds(_) | Atom::Apply(Function::Min | Function::Max, _) => true,
                Atom::Apply(Function::Floor | Function::Quotient, parts) => {
                    self.is_divisor(piece, &parts[1]) && parts[0].is_integral()
                }
                _ => false,
            };
            kind && atom.any_symbol(&mut |symbol| piece.indices.contains(symbol))
        };
        for (place, constraint) in piece.constraints.iter().enumerate() {
            if let Some(equivalent) =
                constraint.atoms().filter(removable).find_map(|atom| without_cases(constraint, atom))
            {
                let mut simpler = piece.clone();
                simpler.constraints.splice(place..=place, equivalent);
                return Some(self.sum(simpler));
            }
        }
        let atom = piece.constraints.iter().chain([&piece.body]).flat_map(Poly::atoms).find(removable)?.clone();
        let replaced =
            |value: &Poly| piece.map(&mut |poly| poly.rewrite(&mut |other| (*other == atom).then(|| value.clone())));
        let (cond, then, otherwise) = match &atom {
            Atom::Holds(cond) => ((**cond).clone(), Poly::int(1), Poly::ZERO),
            Atom::Apply(Function::Min, parts) => {
                (Cond::at_least_zero(&(&parts[1] - &parts[0])), parts[0].clone(), parts[1].clone())
            }
            Atom::Apply(Function::Max, parts) => {
                (Cond::at_least_zero(&(&parts[0] - &parts[1])), parts[0].clone(), parts[1].clone())
            }
            Atom::Apply(Function::Quotient, parts) => {
                (Cond::at_least_zero(&parts[0]), parts[0].floor_div(&parts[1]), -&(-&parts[0]).floor_div(&parts[1]))
            }
            Atom::Apply(_, parts) => {
                self.fresh_indices += 1;
                let quotient = Symbol::from(format!("quotient#{}", self.fresh_indices));
                let mut lifted = replaced(&Poly::symbol(&quotient));
                let remainder = &parts[0] - &(&parts[1] * &Poly::symbol(&quotient));
                lifted.constraints.extend([(&parts[1] - &remainder).plus(-1), remainder]);
                lifted.indices.push(quotient);
                return Some(self.sum(lifted));
            }
            Atom::Symbol(_) => return None,
        };
        Some(
            self.where_holds(replaced(&then), &cond)
                .and_then(|first| Ok(first + self.where_holds(replaced(&otherwise), &cond.not())?)),
        )
    }

    /// Whether `poly` is a positive integer that no index changes.
    pub(super) fn is_divisor(&self, piece: &Piece, poly: &Poly) -> bool {
        poly.is_integral() && !piece.varies(poly) && self.facts.prove(&poly.plus(-1))
    }
}

/// Constraints that together say `constraint >= 0` without `atom`, where that takes no case split.
fn without_cases(constraint: &Poly, atom: &Atom) -> Option<Vec<Poly>> {
    let (Atom::Apply(function, parts), [rest, slope]) = (atom, &*constraint.powers_of(atom)) else { return None };
    let sign = slope.as_number()?;
    match function {
        Function::Min if sign.is_positive() => Some(parts.iter().map(|part| rest + &(slope * part)).collect()),
        Function::Max if sign.is_negative() => Some(parts.iter().map(|part| rest + &(slope * part)).collect()),
        Function::Floor
            if rest.is_integral()
                && !rest.atoms().any(|other| {
                    matches!(other, Atom::Apply(Function::Floor, _)) && parts[1].as_number().is_none()
                }) =>
        {
            match sign.to_i64()? {
                1 => Some(vec![&parts[0] + &(&parts[1] * rest)]),
                -1 => Some(vec![(&(&parts[1] * &rest.plus(1)) - &parts[0]).plus(-1)]),
                _ => None,
            }
        }
        _ => None,
    }
}
