//! Finds how many trips a loop makes from the conditions under which it goes on.

use super::Interpreter;
use super::recurrence::Carried;
use crate::extract::symbols::serial;
use crate::sym::{Atom, Cond, Function, Poly, Symbol};

/// For how many of the first trips a condition holds.
struct Streak {
    /// Without this it fails at once.
    starts: Cond,
    /// `None` if it holds for ever. Not positive if it fails at once.
    length: Option<Poly>,
}

impl Interpreter<'_> {
    /// When the loop is entered and how many trips it then makes; `None` if data decides.
    pub(super) fn trip_count(
        &mut self,
        test: &Cond,
        stays: &Cond,
        tests_last: bool,
        index: &Symbol,
        carried: &[Carried],
        first_symbol: usize,
    ) -> Option<(Cond, Poly)> {
        let own = |cond: &Cond| {
            cond.map(&mut |poly| {
                poly.bind(&mut |symbol| {
                    carried.iter().any(|one| one.symbol == *symbol).then(|| self.symbols.expand(&Poly::symbol(symbol)))
                })
            })
        };
        let (before_trip, after_trip) =
            if tests_last { (Cond::Always(true), own(&stays.and(test))) } else { (own(test), own(stays)) };
        if [&before_trip, &after_trip].iter().any(|cond| {
            cond.any_symbol(&mut |symbol| serial(symbol) >= first_symbol && self.symbols.is_unknown(symbol))
        }) {
            return None;
        }
        let tested = self.streak(&before_trip, index, None)?;
        let stayed = self.streak(&after_trip, index, tested.length.as_ref())?;
        let until_leaving = match (stayed.length.or(tested.length.clone()), stayed.starts) {
            (length, Cond::Always(true)) if after_trip == Cond::Always(true) => length?,
            (length, starts) => (length?.greatest(&Poly::ZERO) * starts.indicator()).plus(1),
        };
        Some((tested.starts, tested.length.map_or(until_leaving.clone(), |length| length.least(&until_leaving))))
    }

    /// `limit` is a number of trips after which the loop ends anyway.
    fn streak(&mut self, cond: &Cond, index: &Symbol, limit: Option<&Poly>) -> Option<Streak> {
        let mut streak = Streak { starts: Cond::Always(true), length: None };
        for part in cond.conjuncts() {
            let length = match part {
                _ if !part.any_symbol(&mut |symbol| symbol == index) => None,
                Cond::NotNegative(margin) => match margin.linear_in(index) {
                    Some((slope, _)) if slope.as_number().is_some_and(|slope| slope.is_positive()) => None,
                    Some((slope, rest)) => Some(rest.floor_div(&self.positive(-&slope)?).plus(1)),
                    None => Some(self.curved_streak(margin, index)?),
                },
                Cond::NotZero(halved) if matches!(halved.as_atom(), Some(Atom::Apply(Function::Floor, _))) => {
                    Some(self.curved_streak(&halved.plus(-1), index)?)
                }
                Cond::NotZero(gap) => {
                    let (slope, rest) = gap.linear_in(index)?;
                    let hit = (-&rest).floor_div(&slope);
                    let is_hit = Cond::at_least_zero(&hit).and(&Cond::equals_zero(&(&(&hit * &slope) + &rest)));
                    Some(limit.map_or(hit.clone(), |limit| Poly::select(&is_hit, &hit, limit)))
                }
                // It fails only at one index, and there only under further conditions.
                _ => {
                    let fails = part.not();
                    let (slope, rest) = fails.conjuncts().iter().find_map(|one| {
                        if let Cond::NotZero(gap) = one.not() {
                            gap.linear_in(index).filter(|(slope, _)| !slope.is_zero())
                        } else {
                            None
                        }
                    })?;
                    let hit = (-&rest).floor_div(&slope);
                    Some(Poly::select(
                        &Cond::at_least_zero(&hit).and(&fails.map(&mut |poly| poly.substitute(index, &hit))),
                        &hit,
                        limit?,
                    ))
                }
            };
            match length {
                Some(length) => {
                    streak.length = Some(streak.length.map_or(length.clone(), |other| other.least(&length)))
                }
                None => streak.starts = streak.starts.and(&part.map(&mut |poly| poly.substitute(index, &Poly::ZERO))),
            }
        }
        Some(streak)
    }

    /// `step`, if a loop that ends has it positive.
    fn positive(&mut self, step: Poly) -> Option<Poly> {
        step.terms().iter().any(|(_, coefficient)| coefficient.is_positive()).then_some(())?;
        if let [(factors, _)] = step.terms() {
            factors.iter().for_each(|(atom, _)| {
                Poly::from(atom.clone())
                    .as_symbol()
                    .into_iter()
                    .for_each(|symbol| self.symbols.require_at_least(symbol, 1))
            });
        }
        Some(step)
    }

    /// The streak of `margin >= 0` where the counter is multiplied, divided or squared.
    fn curved_streak(&mut self, margin: &Poly, index: &Symbol) -> Option<Poly> {
        if let Some([c, b, a]) = margin.polynomial_in(index).as_deref() {
            let (a, b) = (a.as_number().filter(|a| a.is_negative())?, b.as_number().filter(|b| !b.is_positive())?);
            let discriminant = (Poly::from(&b * &b) - c.scale(&(&a * &4.into()))).greatest(&Poly::ZERO);
            let root = discriminant.raised_to(&Poly::int(1).over(&Poly::int(2))) + b.into();
            return Some(
                root.scale(&(&crate::sym::Number::from(-1) / &(&a + &a))).floor().plus(1)
                    * Cond::at_least_zero(c).indicator(),
            );
        }
        let atom = margin.atoms().find(|atom| atom.any_symbol(&mut |symbol| symbol == index))?;
        let [rest, slope] = &*margin.powers_of(atom) else { return None };
        (!rest.mentions(index) && !slope.mentions(index)).then_some(())?;
        // It holds while `small * base^index <= large`.
        let (small, power, large) = match atom {
            Atom::Apply(Function::Power, _) => (self.positive(-slope)?, atom, rest.clone()),
            Atom::Apply(Function::Floor, parts) if slope.as_i64() == Some(1) && !parts[0].mentions(index) => {
                (self.positive(-rest)?, parts[1].as_atom()?, parts[0].clone())
            }
            _ => return None,
        };
        let Atom::Apply(Function::Power, parts) = power else { return None };
        parts[1].as_symbol().filter(|exponent| *exponent == index)?;
        // The half keeps a logarithm that should be whole from rounding down, and one of 0 from being undefined.
        let ratio = large.floor_div(&small).greatest(&Poly::ZERO) + Poly::int(1).over(&Poly::int(2));
        Some(Function::Log2.of(&[ratio]).over(&Function::Log2.of(&parts[..1])).floor().plus(1))
    }
}
