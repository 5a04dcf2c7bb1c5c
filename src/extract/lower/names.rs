//! Gives symbols and arrays names that are the source's where Aspen allows, and unique.

use std::collections::{HashMap, HashSet};

use crate::aspen::{Expr, vocabulary};
use crate::extract::Run;
use crate::extract::skeleton::{self, Node};
use crate::sym::{Poly, Symbol};

pub(super) struct Names {
    taken: HashSet<String>,
    of_parameter: HashMap<Symbol, String>,
    /// The indices in scope, outermost first.
    of_index: Vec<(Symbol, String)>,
    used: HashSet<Symbol>,
}

impl Names {
    /// The entry function's arguments have first choice.
    pub fn new(run: &Run) -> Self {
        let (taken, of_parameter, of_index, used) = Default::default();
        let mut names = Self { taken, of_parameter, of_index, used };
        let mut mentioned = HashSet::new();
        skeleton::for_each(&run.nodes, &mut |node| {
            mentioned.extend(if let Node::Loop(nest) = node { nest.trips.symbols() } else { Default::default() })
        });
        let mut parameters: Vec<_> = run.symbols.parameters().collect();
        parameters.sort_by_key(|(symbol, _)| (!run.entry_arguments.contains(symbol), !mentioned.contains(symbol)));
        for (symbol, parameter) in parameters {
            let name = names.unique(&parameter.name);
            names.of_parameter.insert(symbol, name);
        }
        names
    }

    fn free_name(&self, source_name: &str) -> String {
        let candidates = [vocabulary::model_name(source_name)]
            .into_iter()
            .chain((2..).map(|number| vocabulary::model_name(&format!("{source_name}_{number}"))));
        let mut free = candidates
            .filter(|name| !self.taken.contains(name) && !self.of_index.iter().any(|(_, index)| index == name));
        free.next().unwrap_or_default()
    }

    pub fn unique(&mut self, source_name: &str) -> String {
        let name = self.free_name(source_name);
        self.taken.insert(name.clone());
        name
    }

    pub fn enter_loop(&mut self, index: &Symbol, source_name: &str) -> String {
        let name = self.free_name(source_name);
        self.of_index.push((index.clone(), name.clone()));
        name
    }

    pub fn leave_loop(&mut self) {
        self.of_index.pop();
    }

    /// The indices in scope.
    pub fn indices(&self) -> Vec<Symbol> {
        self.of_index.iter().map(|(index, _)| index.clone()).collect()
    }

    /// Whether something written so far holds `symbol`.
    pub fn is_used(&self, symbol: &Symbol) -> bool {
        self.used.contains(symbol)
    }

    /// Forgets that `symbol` was used, and tells whether it was.
    pub fn take_use(&mut self, symbol: &Symbol) -> bool {
        self.used.remove(symbol)
    }

    pub fn mark_used(&mut self, symbol: &Symbol) {
        self.used.insert(symbol.clone());
    }

    /// `poly` in the model's names. A symbol that has none, which is one that data decides, counts as 0.
    pub fn renamed(&mut self, poly: &Poly) -> Poly {
        poly.bind(&mut |symbol| {
            let index = self.of_index.iter().find(|(index, _)| index == symbol).map(|(_, name)| name);
            self.used.insert(symbol.clone());
            let name = index.or_else(|| self.of_parameter.get(symbol)).map(|name| Poly::symbol(&name.as_str().into()));
            name.or_else(|| symbol.starts_with('$').then_some(Poly::ZERO))
        })
    }

    pub fn expr(&mut self, poly: &Poly) -> Expr {
        (&self.renamed(poly)).into()
    }

    pub fn into_parameters(self) -> HashMap<Symbol, String> {
        self.of_parameter
    }
}
