//! Writes a sum that has no closed form as `sum(i=0..n-1, ...)`, in a symbol of that name.

use super::Domain;
use crate::sym::{Facts, Poly, Symbol, formula};

const OPENING: &str = "sum(";
/// The closed form of one loop is looked for, and kept, only up to this many atoms.
const LARGEST_CLOSED: usize = 40;

/// The sum of `amount` for `index` from 0 to below `trips`: closed where that is short, and else written out.
/// `shown` gives a polynomial the names that a reader knows.
pub fn sum_or_write(index: &Symbol, trips: &Poly, amount: &Poly, facts: &Facts, shown: &dyn Fn(&Poly) -> Poly) -> Poly {
    let hides_index = amount.any_symbol(&mut |symbol| symbol.starts_with(OPENING) && symbol.contains(&**index));
    let is_plain = !hides_index && (!amount.mentions(index) || !amount.is_larger_than(LARGEST_CLOSED));
    let closed = is_plain.then(|| Domain::default().with_loop(index, trips).sum(amount, facts).ok()).flatten();
    closed.filter(|sum| !amount.mentions(index) || !sum.is_larger_than(LARGEST_CLOSED)).unwrap_or_else(|| {
        let (last, term) = (shown(&trips.ceil().plus(-1)), shown(amount));
        Poly::symbol(&format!("{OPENING}{index}=0..{}, {})", last.to_string().replace(' ', ""), formula(&term)).into())
    })
}
