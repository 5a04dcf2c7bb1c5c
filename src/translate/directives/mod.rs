//! Converts between OpenACC and OpenMP in the user's own files, changing only directive lines.

mod lines;
mod to_openacc;
mod to_openmp;

use std::collections::{BTreeMap, HashMap};

use self::lines::Line;
pub(crate) use self::lines::{Text, directive_lines};
use super::device::host_text;
use super::{Files, Target};
use crate::error::{Error, Location, Result};
use crate::extract::Extraction;
use crate::front::directive::syntax::{self, Clause};
use crate::ir::{Directive, ExprKind, Language, Program, Stmt, StmtKind, Type};

/// A directive of the program, with its statement and the directives around it, outermost first.
struct Site<'a> {
    directive: &'a Directive,
    statement: &'a Stmt,
    around: Vec<&'a Directive>,
}

/// What becomes of the directives of one file.
struct Conversion<'a> {
    program: &'a Program,
    is_fortran: bool,
    sites: HashMap<u32, Site<'a>>,
    /// Directives to put before a line, without their sentinel.
    added: BTreeMap<u32, String>,
    /// For Fortran, each open directive's first word with the end of what took its place.
    open: Vec<(String, Option<String>)>,
}

fn find_sites<'a>(statement: &'a Stmt, around: &mut Vec<&'a Directive>, found: &mut Vec<Site<'a>>) {
    let depth = around.len();
    if let StmtKind::Directed(directive, _) = &statement.kind {
        found.push(Site { directive, statement, around: around.clone() });
        around.push(directive);
    }
    statement.children().into_iter().for_each(|child| find_sites(child, around, found));
    around.truncate(depth);
}

fn refusal(what: &str, at: &Location) -> Error {
    Error::new(format!("cannot translate {what}")).at(at).help("rewrite it, or remove the directive")
}

pub(super) fn convert(extraction: &Extraction, target: Target) -> Result<Files> {
    let program = extraction.program;
    match target {
        Target::OpenAcc => super::limits::check_calls(program, &[crate::ir::Api::OpenMp])?,
        Target::OpenMp => super::limits::check_calls(program, &[crate::ir::Api::OpenAcc])?,
        _ => {}
    }
    let plans = super::threads::plans(extraction)?;
    let convert_unit = |unit: &crate::ir::Unit| {
        let (text, mut sites) = (Text::read(&unit.path)?, Vec::new());
        program.bodies().for_each(|body| find_sites(body, &mut Vec::new(), &mut sites));
        let lines = directive_lines(&text, unit);
        let own_file = unit.path.to_string_lossy();
        let family = if target == Target::OpenAcc { crate::ir::Api::OpenMp } else { crate::ir::Api::OpenAcc };
        let is_unseen = |site: &&Site| {
            let at = &site.directive.at;
            site.directive.api == family
                && program.units[site.directive.span.unit].path == unit.path
                && (*at.file != own_file || lines.iter().all(|line| line.at.line != at.line))
        };
        if let Some(site) = sites.iter().find(is_unseen) {
            return Err(refusal("a directive in a macro or a header", &site.directive.at)
                .help("write it out in the source file"));
        }
        let sites = sites
            .into_iter()
            .filter(|site| *site.directive.at.file == own_file)
            .map(|site| (site.directive.at.line, site))
            .collect();
        let mut conversion = Conversion {
            program,
            is_fortran: unit.language == Language::Fortran,
            sites,
            added: BTreeMap::new(),
            open: Vec::new(),
        };
        let mut replaced = Vec::new();
        for line in lines.iter().filter(|line| line.api == family) {
            let clauses = syntax::clauses(&line.text).map_err(|error| error.at(&line.at))?;
            let new = match clauses.first().map(|first| first.name.as_str()) {
                Some("end") if conversion.is_fortran => conversion.ending(&clauses),
                _ if target == Target::OpenAcc => conversion.in_openacc(line, &clauses)?,
                _ => conversion.in_openmp(line, &clauses, &plans, target == Target::OpenMp)?,
            };
            replaced.push((line, new));
        }
        let name = unit.path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Ok((
            name,
            text.rewritten(if target == Target::OpenAcc { "acc" } else { "omp" }, &replaced, &conversion.added, unit)?,
        ))
    };
    program.units.iter().map(convert_unit).collect()
}

impl Conversion<'_> {
    /// Notes that the directive `old` has become `new`, which Fortran must close if it governs a block.
    fn opened(&mut self, old: &[Clause], new: Option<&str>) {
        let first = old.first().map(|first| first.name.clone()).unwrap_or_default();
        self.open.push((first, new.map(|name| format!("end {name}"))));
    }

    fn ending(&mut self, clauses: &[Clause]) -> Option<String> {
        let is_loop = clauses.iter().any(|word| ["do", "loop", "simd", "distribute"].contains(&word.name.as_str()));
        let place = self
            .open
            .iter()
            .rposition(|(first, _)| clauses.get(1).is_some_and(|word| word.name == *first))
            .filter(|_| !is_loop)?;
        self.open.drain(place..).next()?.1
    }

    /// The items of a data clause. An array parameter gets the section that its declaration gives it.
    fn sections(&self, list: &str, site: Option<&Site>) -> Result<String> {
        let section = |item: &str| {
            let mut named = site.into_iter().flat_map(|site| &site.directive.mappings).filter_map(|mapping| {
                match (&mapping.data.kind, &mapping.data.ty) {
                    (ExprKind::Variable(id), Type::Pointer(_)) => Some(self.program.variable(*id)),
                    _ => None,
                }
            });
            let length = named
                .find(|variable| variable.name == item && !self.is_fortran)
                .and_then(|variable| variable.declared_length.as_ref());
            length.map_or(Ok(item.to_owned()), |length| Ok(format!("{item}[0:{}]", host_text(self.program, length)?)))
        };
        Ok(syntax::items(list)?.into_iter().map(section).collect::<Result<Vec<_>>>()?.join(", "))
    }

    fn site(&self, line: &Line) -> Option<&Site<'_>> {
        self.sites.get(&line.at.line)
    }
}
