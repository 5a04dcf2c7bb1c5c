//! Writes loops, branches, regions and calls.

use super::{Lowering, block, label, marker, or_nothing};
use crate::aspen::{Condition, Expr, Kernel, Statement, StatementKind, Use, vocabulary};
use crate::error::Location;
use crate::extract::memory::Cell;
use crate::extract::skeleton::{self, Branch, Loop, Region, Scope, ScopeKind};
use crate::extract::symbols::{Meaning, Origin};
use crate::flow::{OpenKind, Placement};
use crate::sym::{Cond, Poly, Symbol};

/// `body` after a block that holds `marks`, if that has any traits.
fn marked(marks: Use, body: Vec<Statement>) -> Vec<Statement> {
    or_nothing((!marks.traits.is_empty()).then(|| block(None, vec![marks])).into_iter().chain(body).collect())
}

/// The single comparisons that `cond` is made of.
fn comparisons(cond: &Cond) -> Vec<Cond> {
    match cond {
        Cond::Always(_) => Vec::new(),
        Cond::All(parts) | Cond::Any(parts) => parts.iter().flat_map(comparisons).collect(),
        single => vec![single.clone()],
    }
}

impl Lowering<'_> {
    /// `usage` with each of the traits whose argument is known.
    fn with_values(&mut self, usage: Use, traits: &[(&str, &Option<Poly>)]) -> Use {
        let known = traits.iter().filter_map(|(name, value)| {
            Some((name, value.as_ref().filter(|value| !self.run.symbols.has_unknown(value))?))
        });
        known
            .collect::<Vec<_>>()
            .into_iter()
            .fold(usage, |usage, (name, value)| usage.with(name, Some(self.names.expr(value))))
    }

    pub(super) fn repetition(&mut self, nest: &Loop) -> Statement {
        let trips = if self.run.symbols.has_unknown(&nest.trips) {
            let position = self.open_loops.entry(nest.at.clone()).or_default().insert_full(nest.span).0;
            let trips = self.open_quantity(&nest.at, OpenKind::Trips, position);
            self.ratios.extend(nest.site.map(|site| (site, trips.clone())));
            trips
        } else {
            nest.trips.clone()
        };
        let is_macro =
            |symbol: &Symbol| self.run.symbols.parameter(symbol).is_some_and(|size| size.origin == Origin::Macro);
        let is_fixed = trips.as_number().is_none()
            && !skeleton::has_loop(&nest.body)
            && !trips.any_symbol(&mut |symbol| !is_macro(symbol));
        let (trips, sharing) = (self.names.expr(&trips), &nest.sharing);
        let count =
            |count: usize, least: usize| (count >= least && sharing.is_parallel()).then(|| Poly::int(count as i64));
        let values = [
            (vocabulary::COLLAPSE, &count(sharing.collapse, 2)),
            (vocabulary::CHUNK, &sharing.chunk),
            (vocabulary::TILE, &sharing.tile.first().cloned()),
            (vocabulary::REDUCTIONS, &count(sharing.reductions, 1)),
        ];
        let switches = [
            (vocabulary::SIMD, sharing.lanes && !skeleton::has_loop(&nest.body)),
            (vocabulary::ON_DEMAND, sharing.on_demand),
            (vocabulary::FIXED, is_fixed),
        ];
        let marks = switches
            .into_iter()
            .filter(|(_, is_on)| *is_on)
            .fold(self.with_values(marker(), &values), |marks, (name, _)| marks.with(name, None));
        let index = self.names.enter_loop(&nest.index, &nest.name);
        self.loops += usize::from(self.in_region);
        let mut body = self.nodes(&nest.body);
        // A test that waits for data keeps a compiler from counting the trips.
        body.extend(self.branch_marker(nest.test).map(|usage| block(None, vec![usage.with(vocabulary::EXITS, None)])));
        self.loops -= usize::from(self.in_region);
        self.names.leave_loop();
        let kind = StatementKind::Loop {
            parallel: sharing.is_parallel(),
            index: Some(index),
            trips,
            body: marked(marks, body),
        };
        Statement::new(kind, Some(label(&nest.at, nest.label.as_deref())))
    }

    pub(super) fn branch(&mut self, branch: &Branch) -> Vec<Statement> {
        let symbols = &self.run.symbols;
        let is_data = |cond: &Cond| cond.any_symbol(&mut |symbol| symbols.is_unknown(symbol));
        // A test of sizes alone has one outcome in a run. One of an index blurs the odds of the whole.
        let is_of_sizes = |cond: &Cond| !cond.any_symbol(&mut |symbol| self.run.symbols.parameter(symbol).is_none());
        let (of_data, others): (Vec<Cond>, Vec<Cond>) = branch.cond.conjuncts().iter().cloned().partition(is_data);
        let (has_data, of_data) = (!of_data.is_empty(), Cond::all(of_data));
        let is_measured_whole = others.iter().all(is_of_sizes) && comparisons(&of_data).iter().all(is_data);
        let place = self.ratios.len();
        let test = self.branch_marker(branch.test).map(|usage| block(None, vec![usage]));
        let (mut cond, mut then, mut otherwise) =
            (branch.cond.clone(), self.nodes(&branch.then), self.nodes(&branch.otherwise));
        if then.is_empty() {
            (cond, then, otherwise) = (cond.not(), otherwise, then);
        }
        if then.is_empty() {
            return Vec::new();
        }
        if has_data {
            let whole = branch.site.filter(|_| is_measured_whole).map(|site| (site, of_data.clone()));
            let parts = comparisons(&of_data).into_iter().filter(is_data).flat_map(|part| [part.not(), part]);
            let measured: Vec<_> = whole
                .into_iter()
                .chain(parts.filter_map(|part| Some((*self.run.comparisons.get(&part)?, part))))
                .collect();
            let ratios: Vec<_> =
                measured.into_iter().map(|(site, cond)| (site, self.odds(&cond, &branch.at))).collect();
            self.ratios.splice(place..place, ratios);
        }
        let (by_data, by_index): (Vec<Cond>, Vec<Cond>) = cond.conjuncts().iter().cloned().partition(is_data);
        let statement = |kind: StatementKind| Statement::new(kind, None);
        let chosen = if by_data.is_empty() {
            statement(StatementKind::If(vec![(self.condition(&cond), then)], otherwise))
        } else if by_index.is_empty() || !otherwise.is_empty() {
            statement(StatementKind::Probability(vec![(self.odds_expr(&cond, &branch.at), then)], otherwise))
        } else {
            let inner = statement(StatementKind::Probability(
                vec![(self.odds_expr(&Cond::all(by_data), &branch.at), then)],
                otherwise,
            ));
            statement(StatementKind::If(vec![(self.condition(&Cond::all(by_index)), vec![inner])], Vec::new()))
        };
        test.into_iter().chain([chosen]).collect()
    }

    fn condition(&mut self, cond: &Cond) -> Condition {
        (&cond.map(&mut |poly| self.names.renamed(poly))).into()
    }

    fn odds_expr(&mut self, cond: &Cond, at: &Location) -> Expr {
        let odds = self.odds(cond, at);
        self.names.expr(&odds)
    }

    /// The probability of `cond`, taking its different comparisons to be independent.
    fn odds(&mut self, cond: &Cond, at: &Location) -> Poly {
        let symbols = &self.run.symbols;
        let first =
            comparisons(cond).into_iter().find(|part| part.any_symbol(&mut |symbol| symbols.is_unknown(symbol)));
        let Some(mut comparison) = first else { return cond.indicator() };
        let subject =
            comparison.operand().map(Poly::symbols).and_then(|mut all| all.pop_first().filter(|_| all.is_empty()));
        let named = subject.filter(|symbol| {
            matches!(symbols.meaning(symbol), Meaning::Outcome(..) | Meaning::Odds(_))
                && comparison.operand().is_some_and(|poly| poly.linear_in(symbol).is_some())
        });
        if let Some(symbol) = &named {
            comparison = Cond::at_least_zero(&Poly::symbol(symbol));
        }
        let holds = match named.as_ref().map(|symbol| symbols.meaning(symbol)) {
            Some(Meaning::Odds(given)) => symbols.expand(given),
            Some(Meaning::Outcome(site, ordinal)) => self.open_quantity(site, OpenKind::Odds, *ordinal),
            _ if self.comparisons.contains_key(&comparison.not()) => (-&self.comparisons[&comparison.not()]).plus(1),
            _ if self.comparisons.contains_key(&comparison) => self.comparisons[&comparison].clone(),
            _ => {
                let position = *self.tests_in_call.entry(at.clone()).and_modify(|earlier| *earlier += 1).or_insert(1);
                let odds = self.open_quantity(at, OpenKind::Odds, usize::MAX - position);
                self.comparisons.insert(comparison.clone(), odds.clone());
                odds
            }
        };
        let (when_holds, when_fails) = (cond.assuming(&comparison), cond.assuming(&comparison.not()));
        if when_holds == *cond {
            return holds;
        }
        &holds * &self.odds(&when_holds, at) + (-&holds).plus(1) * self.odds(&when_fails, at)
    }

    pub(super) fn scope(&mut self, scope: &Scope) -> Vec<Statement> {
        let callers = matches!(scope.kind, ScopeKind::Call(_)).then(|| std::mem::take(&mut self.tests_in_call));
        let statements = self.grouped(scope);
        self.tests_in_call = callers.unwrap_or_else(|| std::mem::take(&mut self.tests_in_call));
        statements
    }

    fn grouped(&mut self, scope: &Scope) -> Vec<Statement> {
        let (marks, text) = match &scope.kind {
            ScopeKind::Shared(number, name) => {
                let call = match self.nodes(&scope.body).as_slice() {
                    [call @ Statement { kind: StatementKind::Call(..), .. }] => call.clone(),
                    body => self.kernel(name, or_nothing(body.to_vec())),
                };
                self.shared.insert(*number, call);
                return Vec::new();
            }
            ScopeKind::Call(_) if !skeleton::has_loop(&scope.body) => return self.nodes(&scope.body),
            ScopeKind::Call(name) if !self.in_region => return vec![self.call(name, scope)],
            ScopeKind::Call(text) | ScopeKind::Labelled(text) => (marker(), Some(text.as_str())),
            ScopeKind::Region(region) => (self.region_marks(region), None),
            ScopeKind::Exclusive => (marker().with(vocabulary::EXCLUSIVE, None), None),
            ScopeKind::Task(depends) => {
                let marks = depends.iter().fold(marker().with(vocabulary::TASK, None), |marks, (cell, writes)| {
                    // Elements that move with a loop may meet, so they stand for their whole array.
                    let cell =
                        &(cell.0, if self.run.symbols.is_invariant(&cell.1) { cell.1.clone() } else { Poly::ZERO });
                    let number = self.depends.iter().position(|known| known == cell).unwrap_or_else(|| {
                        self.depends.push(cell.clone());
                        self.depends.len() - 1
                    });
                    marks.with(
                        if *writes { vocabulary::WRITES } else { vocabulary::READS },
                        Some((number as i64).into()),
                    )
                });
                let is_alone = |own: &Cell| depends.iter().all(|(other, _)| other.0 != own.0 || other == own);
                let mut written = depends.iter().filter(|(_, writes)| *writes).map(|(cell, _)| cell);
                let element = written.next().filter(|cell| written.next().is_none() && is_alone(cell));
                let symbols = &self.run.symbols;
                match element
                    .map(|cell| &cell.1)
                    .filter(|offset| !symbols.has_unknown(offset) && !symbols.is_invariant(offset))
                {
                    Some(offset) => (marks.with(vocabulary::AT, Some(self.names.expr(offset))), None),
                    None => (marks, None),
                }
            }
        };
        let starts_region = matches!(scope.kind, ScopeKind::Region(_));
        self.in_region |= starts_region;
        let body = marked(marks, self.nodes(&scope.body));
        if starts_region {
            self.in_region = false;
            self.numbers.clear();
        }
        vec![Statement::new(StatementKind::Group { parallel: false, body }, Some(label(&scope.at, text)))]
    }

    fn region_marks(&mut self, region: &Region) -> Use {
        let kind = match region.placement {
            Placement::Device => Some(vocabulary::ON_DEVICE),
            Placement::Threads => Some(vocabulary::ON_THREADS),
            Placement::Scop => Some(vocabulary::SCOP),
            Placement::Serial => None,
        };
        let unmapped = (region.is_unmapped && region.placement == Placement::Device).then_some(vocabulary::UNMAPPED);
        let marks = [vocabulary::REGION]
            .into_iter()
            .chain(kind)
            .chain(unmapped)
            .fold(marker(), |marks, name| marks.with(name, None));
        self.with_values(
            marks,
            &[
                (vocabulary::GANGS, &region.gangs),
                (vocabulary::GANG_SIZE, &region.gang_size),
                (vocabulary::QUEUE, &region.queue),
            ],
        )
    }

    /// A call that reads no index of its caller is a kernel, shared by the calls that come out the same.
    fn call(&mut self, name: &str, scope: &Scope) -> Statement {
        let indices = self.names.indices();
        let used_before: Vec<_> = indices.iter().filter(|index| self.names.take_use(index)).collect();
        let body = or_nothing(self.nodes(&scope.body));
        let is_closed = !indices.iter().any(|index| self.names.is_used(index));
        used_before.into_iter().for_each(|index| self.names.mark_used(index));
        if !is_closed {
            return Statement::new(StatementKind::Group { parallel: false, body }, Some(label(&scope.at, Some(name))));
        }
        self.kernel(name, body)
    }

    /// The call of a kernel that has `body`, which is added unless the function `name` has it already.
    fn kernel(&mut self, name: &str, body: Vec<Statement>) -> Statement {
        let own = self.kernels_by_stem.entry(name.to_owned()).or_default();
        let known = own
            .iter()
            .map(|place| &self.kernels[*place])
            .find(|kernel| kernel.body == body)
            .map(|kernel| kernel.name.clone());
        let kernel = known.unwrap_or_else(|| {
            let name = self.names.unique(name);
            own.push(self.kernels.len());
            self.kernels.push(Kernel::new(name.clone(), body));
            name
        });
        Statement::new(StatementKind::Call(kernel, Vec::new()), None)
    }
}
