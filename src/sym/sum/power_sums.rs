//! Closed forms for sums of powers.

use crate::sym::{Number, Poly};

/// The sum of `powers[k] * x^k` for `x` from `lower` to `upper`, where `upper >= lower - 1`.
pub(super) fn sum_between(powers: &[Poly], lower: &Poly, upper: &Poly) -> Poly {
    let (through_upper, below_lower) = (sums_below(&upper.plus(1), powers.len()), sums_below(lower, powers.len()));
    powers.iter().zip(through_upper.iter().zip(&below_lower)).map(|(coefficient, (a, b))| coefficient * &(a - b)).sum()
}

/// `S[k] = 0^k + ... + (n-1)^k` for each `k < count`, by Pascal's identity: `n^(k+1)` is the sum of `C(k+1, j) * S[j]`.
fn sums_below(n: &Poly, count: usize) -> Vec<Poly> {
    let mut sums: Vec<Poly> = Vec::new();
    let mut power = Poly::int(1);
    for k in 0..count as i64 {
        power = &power * n;
        let (mut rest, mut binomial) = (power.clone(), Number::ONE);
        for (j, earlier) in (0..).zip(&sums) {
            rest = rest - earlier.scale(&binomial);
            binomial = &(&binomial * &(k + 1 - j).into()) / &(j + 1).into();
        }
        sums.push(rest.scale(&(&Number::ONE / &binomial)));
    }
    sums
}
