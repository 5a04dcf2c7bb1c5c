use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const NAMES: [&str; 4] = ["n", "i", "j", "k"];

fn affine(coefficients: &[i64], visible: usize) -> Poly {
    let terms = NAMES[..visible]
        .iter()
        .zip(&coefficients[1..])
        .map(|(name, c)| Poly::symbol(&Symbol::from(*name)).scale(&(*c).into()));
    terms.sum::<Poly>().plus(coefficients[0])
}

fn expression(visible: usize) -> impl Strategy<Value = Poly> {
    let line = move || {
        (-3..6_i64, 0..2_i64, prop::collection::vec(-2..3_i64, 3))
            .prop_map(move |(c, n, rest)| affine(&[&[c, n], &rest[..]].concat(), visible))
    };
    (line(), line(), 0..7, 2..5_i64).prop_map(|(a, b, form, m)| match form {
        0 => a.least(&b),
        1 => a.greatest(&b),
        2 => a.floor_div(&Poly::int(m)),
        3 => a.quotient(&Poly::int(m)),
        _ => a,
    })
}

fn by_enumeration(trips: &[Poly], guard: &Cond, amount: &Poly, values: &mut Vec<f64>) -> f64 {
    let known = values.clone();
    let value_of = move |name: &Symbol| known[NAMES.iter().position(|other| other == &&**name).unwrap()];
    let Some((count, inner)) = trips.split_first() else {
        return if guard.holds_at(&value_of) { amount.approximate(&value_of) } else { 0.0 };
    };
    (0..count.approximate(&value_of) as i64).fold(0.0, |total, index| {
        values.push(index as f64);
        let part = by_enumeration(inner, guard, amount, values);
        values.pop();
        total + part
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn sums_equal_enumeration(a in expression(1), b in expression(2), c in expression(3), test in expression(4), amount in expression(4), form in 0..4) {
        let guard = match form {
            0 => Cond::Always(true),
            1 => Cond::at_least_zero(&test),
            2 => Cond::equals_zero(&test),
            _ => Cond::equals_zero(&test).not(),
        };
        let n = Symbol::from("n");
        let trips = [a, b, c];
        let sum_with = |bind: &dyn Fn(&Poly) -> Poly, facts: &Facts| {
            let domain = NAMES[1..].iter().zip(&trips).fold(Domain::default(), |domain, (name, count)| domain.with_loop(&Symbol::from(*name), &bind(count)));
            domain.with_guard(&guard.map(&mut |poly| bind(poly))).sum(&bind(&amount), facts)
        };
        let symbolic = sum_with(&Poly::clone, &Facts::new([Poly::symbol(&n)]));
        for size in [0, 1, 4, 11] {
            let expected = Poly::int(by_enumeration(&trips, &guard, &amount, &mut vec![size as f64]) as i64);
            let at_size = |poly: &Poly| poly.substitute(&n, &Poly::int(size));
            prop_assert_eq!(sum_with(&at_size, &Facts::default()), Ok(expected.clone()));
            if let Ok(formula) = &symbolic {
                prop_assert_eq!(at_size(formula), expected);
            }
        }
    }
}
