//! Rewrites exact counts into shorter formulas.

use super::{Atom, Cond, Facts, Function, Number, Poly, Symbol};

/// Residue classes are compared only for periods up to this.
const LONGEST_PERIOD: i64 = 64;

/// Removes the roundings of one parameter where every residue class gives the same polynomial.
pub fn merge_residues(count: &Poly) -> Poly {
    count.symbols().iter().fold(count.clone(), |count, symbol| {
        let moduli = count.atoms().filter_map(|atom| match atom {
            Atom::Apply(Function::Floor, parts) if parts[0].mentions(symbol) => parts[1].as_i64(),
            _ => None,
        });
        let period = moduli.fold(1, |period, modulus| {
            num_integer::lcm(period, modulus.min(LONGEST_PERIOD + 1)).min(LONGEST_PERIOD + 1)
        });
        let for_residue = |residue: i64| {
            let (position, period) = (Poly::symbol(symbol), Number::from(period));
            let in_class = count.substitute(symbol, &position.scale(&period).plus(residue));
            in_class.polynomial_in(symbol)?;
            Some(in_class.substitute(symbol, &position.plus(-residue).scale(&(&Number::ONE / &period))))
        };
        let merged = (2..=LONGEST_PERIOD).contains(&period).then(|| for_residue(0)).flatten();
        merged.filter(|first| (1..period).all(|residue| for_residue(residue).as_ref() == Some(first))).unwrap_or(count)
    })
}

/// The form that `count` takes once every size is large enough, and the conditions under which it holds.
pub fn for_large_sizes(count: &Poly, facts: &Facts) -> (Poly, Vec<Cond>) {
    let mut conditions: Vec<Poly> = Vec::new();
    let settled = merge_residues(&settle(count, &mut conditions));
    let agrees_at = |symbol: &Symbol, value: i64, others: &Facts| {
        let at = |poly: &Poly| merge_residues(&others.simplify(&poly.substitute(symbol, &Poly::int(value))));
        at(count) == at(&settled)
    };
    conditions.sort();
    for place in (0..conditions.len()).rev() {
        let mut condition = conditions.remove(place);
        let others = Facts::new(conditions.iter().chain(facts.as_slice()).cloned());
        // A bound on one size is lowered for as long as the formula stays right.
        if let Some(symbol) = condition.filter(|monomial| !monomial.is_empty()).as_symbol() {
            let least = (-&condition.constant_term()).to_i64().filter(|least| *least <= LONGEST_PERIOD).unwrap_or(0);
            let rest = Facts::new(others.as_slice().iter().filter(|fact| !fact.mentions(symbol)).cloned());
            condition =
                condition.plus((0..least).rev().take_while(|&value| agrees_at(symbol, value, &rest)).count() as i64);
        }
        if !others.prove(&condition) {
            conditions.insert(place, condition);
        }
    }
    (settled, conditions.iter().rev().map(Cond::at_least_zero).collect())
}

fn settle(poly: &Poly, conditions: &mut Vec<Poly>) -> Poly {
    poly.rewrite(&mut |atom| match atom {
        Atom::Holds(cond) => {
            let inner = cond.map(&mut |poly| settle(poly, conditions));
            let decided =
                inner.map_comparisons(&mut |comparison| match (comparison, comparison.operand().and_then(trend)) {
                    (Cond::NotNegative(poly), Some(grows)) => {
                        conditions.push(if grows { poly.clone() } else { (-poly).plus(-1) });
                        Cond::Always(grows)
                    }
                    _ => comparison.clone(),
                });
            Some(decided.indicator())
        }
        Atom::Apply(function @ (Function::Min | Function::Max), parts) => {
            let (a, b) = (settle(&parts[0], conditions), settle(&parts[1], conditions));
            let Some(first_grows) = trend(&(&a - &b)) else { return Some(function.of(&[a, b])) };
            let (larger, smaller) = if first_grows { (a, b) } else { (b, a) };
            conditions.extend(Cond::at_least_zero(&(&larger - &smaller)).operand().cloned());
            Some(if *function == Function::Max { larger } else { smaller })
        }
        _ => None,
    })
}

/// Whether it rises (true) or falls (false) with every size in it.
fn trend(poly: &Poly) -> Option<bool> {
    let rises = |atom: &Atom| match atom {
        Atom::Symbol(_) => true,
        Atom::Apply(Function::Floor, parts) => trend(&parts[0]) == Some(true),
        Atom::Apply(Function::Log | Function::Log2, parts) => trend(&parts[0]) == Some(true),
        _ => false,
    };
    let mut signs = poly
        .terms()
        .iter()
        .filter(|(monomial, _)| !monomial.is_empty())
        .map(|(_, coefficient)| coefficient.is_positive());
    let first = signs.next()?;
    (signs.all(|sign| sign == first) && poly.atoms().all(rises)).then_some(first)
}
