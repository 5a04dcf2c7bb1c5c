//! Removes one index from a piece whose constraints hold no case distinctions.

use super::power_sums::sum_between;
use super::{NoClosedForm, Piece, Sum, Summation};
use crate::sym::{Number, Poly, Symbol};

/// A constraint read as a bound on one index: `scale * index >= limit` or `scale * index <= limit`.
struct Bound {
    is_lower: bool,
    scale: Poly,
    limit: Poly,
}

impl Bound {
    fn rounded(&self) -> Poly {
        if self.is_lower {
            (&self.limit + &self.scale).plus(-1).floor_div(&self.scale)
        } else {
            self.limit.floor_div(&self.scale)
        }
    }
}

impl Summation<'_> {
    pub(super) fn eliminate(&mut self, mut piece: Piece) -> Sum {
        if let Some(smaller) =
            solve_equality(&piece).or_else(|| self.drop_determined_index(&piece)).or_else(|| self.merge_tiles(&piece))
        {
            return self.sum(smaller);
        }
        if piece.constraints.len() > 2 {
            let indices = piece.indices.clone();
            self.drop_implied(&mut piece, |constraint| constraint.any_symbol(&mut |symbol| indices.contains(symbol)));
        }
        let summable = piece.indices.iter().rev().filter(|index| piece.body.polynomial_in(index).is_some());
        let candidates: Vec<(&Symbol, Vec<Bound>)> =
            summable.filter_map(|index| Some((index, self.bounds(&piece, index)?))).collect();
        let cases = |bounds: &[Bound]| {
            bounds.iter().filter(|bound| bound.is_lower).count() * bounds.iter().filter(|bound| !bound.is_lower).count()
        };
        let exact = candidates
            .iter()
            .filter(|(_, bounds)| bounds.iter().all(|bound| obstacles(&piece, bound) == Some(Vec::new())));
        if let Some((index, bounds)) =
            exact.min_by_key(|(_, bounds)| (cases(bounds), bounds.iter().any(|bound| bound.scale.as_i64() != Some(1))))
        {
            return self.sum_out(&piece, index, bounds);
        }
        let splinters = candidates.iter().filter_map(|(_, bounds)| {
            let all: Vec<_> = bounds.iter().map(|bound| obstacles(&piece, bound)).collect::<Option<Vec<_>>>()?.concat();
            let cost = all.iter().fold(1_i64, |cost, (_, modulus)| cost.saturating_mul(*modulus));
            Some((cost, all.into_iter().next()?))
        });
        let splinter = splinters.min_by_key(|(cost, _)| *cost);
        let is_entangled = |index: &&Symbol| splinter.is_some() || self.is_entangled(&piece, index);
        let ranges =
            piece.indices.iter().filter(is_entangled).filter_map(|index| Some((index, self.range(&piece, index)?)));
        match (splinter.clone(), ranges.min_by_key(|(_, (low, high))| high.saturating_sub(*low))) {
            (Some((cost, (index, modulus))), range)
                if range.is_none_or(|(_, (low, high))| high.saturating_sub(low) >= cost) =>
            {
                let multiple = Poly::symbol(&index).scale(&modulus.into());
                self.sum_cases(modulus, |residue| {
                    piece.map(&mut |poly| poly.substitute(&index, &multiple.plus(residue)))
                })
            }
            (_, Some((index, (low, high)))) => self.sum_cases(high.saturating_sub(low).saturating_add(1), |step| {
                piece.fixing(index, &Poly::int(low + step))
            }),
            _ => Err(NoClosedForm),
        }
    }

    fn sum_cases(&mut self, count: i64, case: impl Fn(i64) -> Piece) -> Sum {
        if count > self.steps_left as i64 {
            return Err(NoClosedForm);
        }
        (0..count).try_fold(Poly::ZERO, |total, number| Ok(total + self.sum(case(number))?))
    }

    /// Whether fixing `index` removes something that is not linear.
    fn is_entangled(&self, piece: &Piece, index: &Symbol) -> bool {
        let is_linear =
            |constraint: &Poly| constraint.linear_in(index).is_some_and(|(slope, _)| slope.as_number().is_some());
        !piece.constraints.iter().all(is_linear)
            || piece.body.polynomial_in(index).is_none()
            || !piece.constraints.iter().all(Poly::is_integral)
    }

    /// The constraints on `index`, if each is a linear bound and both sides have one.
    fn bounds(&self, piece: &Piece, index: &Symbol) -> Option<Vec<Bound>> {
        let bound = |constraint: &Poly| {
            let (slope, rest) = constraint.linear_in(index)?;
            let rest = if rest.is_integral() { rest } else { rest.floor() };
            if self.is_divisor(piece, &slope) {
                Some(Bound { is_lower: true, scale: slope, limit: -&rest })
            } else {
                self.is_divisor(piece, &-&slope).then(|| Bound { is_lower: false, scale: -&slope, limit: rest })
            }
        };
        let bounds: Vec<Bound> = piece
            .constraints
            .iter()
            .filter(|constraint| constraint.mentions(index))
            .map(bound)
            .collect::<Option<_>>()?;
        (bounds.iter().any(|bound| bound.is_lower) && bounds.iter().any(|bound| !bound.is_lower)).then_some(bounds)
    }

    /// Numbers between which `index` must lie.
    fn range(&self, piece: &Piece, index: &Symbol) -> Option<(i64, i64)> {
        let facts = self.facts_with(&piece.constraints);
        let edge = |toward: &Poly| -> Option<i64> {
            let is_beyond = |limit: i64| facts.prove(&(&Poly::int(limit) - toward));
            let mut beyond = (0..62).step_by(4).map(|bits| 1_i64 << bits).find(|&limit| is_beyond(limit))?;
            let mut within = if is_beyond(-1) { -(1_i64 << 61) } else { -1 };
            while beyond - within > 1 {
                let middle = within + (beyond - within) / 2;
                if is_beyond(middle) { beyond = middle } else { within = middle }
            }
            Some(beyond)
        };
        let stated = |is_lower: bool| {
            let alone = piece.constraints.iter().filter_map(|constraint| {
                let (slope, rest) = constraint.linear_in(index)?;
                (slope.as_i64()? == if is_lower { 1 } else { -1 }).then(|| rest.as_i64())?
            });
            alone.min()
        };
        let position = Poly::symbol(index);
        Some((-stated(true).or_else(|| edge(&-&position))?, stated(false).or_else(|| edge(&position))?))
    }

    /// Sums over `index` for each pair of bounds, where that pair is the tightest.
    fn sum_out(&mut self, piece: &Piece, index: &Symbol, bounds: &[Bound]) -> Sum {
        let side = |is_lower: bool| -> Vec<Poly> {
            bounds.iter().filter(|bound| bound.is_lower == is_lower).map(Bound::rounded).collect()
        };
        let (lowers, uppers) = (side(true), side(false));
        let powers = piece.body.polynomial_in(index).ok_or(NoClosedForm)?;
        let indices: Vec<Symbol> = piece.indices.iter().filter(|other| *other != index).cloned().collect();
        let mut total = Poly::ZERO;
        for (i, lower) in lowers.iter().enumerate() {
            for (j, upper) in uppers.iter().enumerate() {
                let mut constraints: Vec<Poly> =
                    piece.constraints.iter().filter(|constraint| !constraint.mentions(index)).cloned().collect();
                // A tie goes to the earlier bound.
                constraints.extend(lowers.iter().enumerate().map(|(k, other)| (lower - other).plus(-i64::from(k < i))));
                constraints.extend(uppers.iter().enumerate().map(|(k, other)| (other - upper).plus(-i64::from(k < j))));
                // The closed form is also right for a range that is just empty, which often saves the guard.
                let length = (upper - lower).plus(1);
                if !self.facts_with(&constraints).prove(&length) {
                    constraints.push(length.plus(-1));
                }
                total = total
                    + self.sum(Piece {
                        indices: indices.clone(),
                        constraints,
                        body: sum_between(&powers, lower, upper),
                    })?;
            }
        }
        Ok(total)
    }

    /// Joins a position within a tile and the tile's number into the position in the whole.
    fn merge_tiles(&self, piece: &Piece) -> Option<Piece> {
        piece.indices.iter().find_map(|within| {
            let slopes = |other: &Symbol, constraint: &Poly| {
                constraint.linear_in(other)?.0.divide_exactly(&constraint.linear_in(within)?.0)
            };
            let lengths: Vec<Poly> = piece
                .constraints
                .iter()
                .map(|upper| (upper + &Poly::symbol(within)).plus(1))
                .filter(|length| !piece.varies(length))
                .collect();
            piece.indices.iter().filter(|tile| *tile != within && !lengths.is_empty()).find_map(|tile| {
                let length = piece
                    .constraints
                    .iter()
                    .filter_map(|constraint| slopes(tile, constraint))
                    .find(|ratio| lengths.contains(ratio))?;
                let position = Poly::symbol(within) - length * Poly::symbol(tile);
                self.drop_determined_index(&piece.map(&mut |poly| poly.substitute(within, &position)))
            })
        })
    }

    /// Removes a tile number or quotient: an index with `scale * index <= e < scale * (index + 1)` has one value.
    fn drop_determined_index(&self, piece: &Piece) -> Option<Piece> {
        piece.indices.iter().find_map(|index| {
            let bounds = self.bounds(piece, index).filter(|_| !piece.body.mentions(index))?;
            let pins = |lower: &Bound, upper: &Bound| {
                lower.is_lower && lower.scale == upper.scale && (&upper.limit - &lower.limit).plus(1) == upper.scale
            };
            let pin = bounds.iter().find(|upper| !upper.is_lower && bounds.iter().any(|lower| pins(lower, upper)))?;
            let (scale, dividend) = (&pin.scale, &pin.limit);
            let remainder = dividend - &(scale * &Poly::symbol(index));
            let pinning = [(scale - &remainder).plus(-1), remainder];
            let mut rest = piece.clone();
            rest.constraints.retain(|constraint| !pinning.contains(constraint));
            for place in (0..rest.constraints.len()).rev() {
                let (slope, others) = rest.constraints[place].linear_in(index)?;
                match slope.as_i64() {
                    Some(0) => {}
                    Some(1) => rest.constraints[place] = dividend + &(scale * &others),
                    Some(-1) => rest.constraints[place] = (&(scale * &others.plus(1)) - dividend).plus(-1),
                    _ => {
                        let constraint = rest.constraints.remove(place);
                        self.facts_with(&[&rest.constraints, &pinning[..]].concat()).prove(&constraint).then_some(())?;
                    }
                }
            }
            rest.indices.retain(|other| other != index);
            Some(rest)
        })
    }
}

/// The other indices that keep `bound` from being a polynomial, each with the modulus that would mend it.
/// `None` if no modulus would.
fn obstacles(piece: &Piece, bound: &Bound) -> Option<Vec<(Symbol, i64)>> {
    let ratio = bound
        .limit
        .filter(|monomial| piece.varies(&Poly::term(monomial.clone(), Number::ONE)))
        .divide_exactly(&bound.scale)?;
    let fractional = ratio.terms().iter().filter(|(_, coefficient)| !coefficient.is_integer());
    fractional
        .map(|(monomial, coefficient)| {
            let index = Poly::term(monomial.clone(), Number::ONE).as_symbol()?.clone();
            Some((index, coefficient.denominator().to_i64()?))
        })
        .collect()
}

/// Uses an equality to remove an index, or takes one step of Euclid's algorithm towards that.
fn solve_equality(piece: &Piece) -> Option<Piece> {
    let equalities = piece
        .constraints
        .iter()
        .filter(|constraint| constraint.is_integral() && piece.constraints.contains(&-*constraint));
    equalities.into_iter().find_map(|equality| {
        let linear = piece.indices.iter().filter(|index| equality.mentions(index)).map(|index| {
            let (slope, rest) = equality.linear_in(index)?;
            Some((slope.as_number()?, index, rest))
        });
        let mut linear: Vec<_> = linear.flatten().collect();
        linear.sort_by_key(|(slope, ..)| slope.abs());
        match linear.as_slice() {
            [(slope, index, rest), ..] if slope.abs() == Number::ONE => Some(piece.fixing(index, &rest.scale(&-slope))),
            [(smallest, index, _), (larger, other, _), ..] => {
                let sheared = Poly::symbol(index) - Poly::symbol(other).scale(&(larger / smallest).trunc());
                Some(piece.map(&mut |poly| poly.substitute(index, &sheared)))
            }
            _ => None,
        }
    })
}
