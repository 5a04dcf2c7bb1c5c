//! OpenARC's mode 4: the source with an `if` clause on each device directive, so that it offloads only where that pays.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::error::{Error, Location, Result};
use crate::explore::Crossing;
use crate::front::directive::syntax;
use crate::ir::{Api, Language, Program, Storage, Unit};
use crate::translate::{Text, check_calls, directive_lines};

const PREDICATE: &str = "tremula_offload_pays";
const TAKE_IF: [&str; 8] = ["parallel", "kernels", "serial", "data", "enter", "exit", "update", "host_data"];

/// The test that `size` lies where the device, the second machine of `crossings`, is faster.
fn condition(size: &str, crossings: &[Crossing], is_fortran: bool) -> String {
    let [and, or, always, never] =
        if is_fortran { [" .and. ", " .or. ", ".true.", ".false."] } else { [" && ", " || ", "1", "0"] };
    let number =
        |value: i64| if is_fortran && value > i32::MAX.into() { format!("{value}d0") } else { value.to_string() };
    let range = |place: usize| {
        let from = (place > 0).then(|| format!("{size} >= {}", number(crossings[place].value)));
        match (from, crossings.get(place + 1).map(|next| format!("{size} < {}", number(next.value)))) {
            (Some(from), Some(to)) => format!("({from}{and}{to})"),
            (from, to) => from.or(to).unwrap_or(always.to_owned()),
        }
    };
    let ranges: Vec<String> =
        (0..crossings.len()).filter(|place| crossings[*place].second_is_faster).map(range).collect();
    if ranges.is_empty() { never.to_owned() } else { ranges.join(or) }
}

/// Whether `size` is a macro, a global, or declared in the function around `at` before it.
fn is_visible(program: &Program, unit: &Unit, size: &str, at: &Location) -> bool {
    let is_before = |other: &Location| other.file == at.file && other.line <= at.line;
    let start =
        program.functions.values().filter(|function| is_before(&function.at)).map(|function| function.at.line).max();
    let mut variables = program.variables.iter().filter(|variable| variable.name.eq_ignore_ascii_case(size));
    unit.size_markers.values().flatten().any(|name| name == size)
        || variables.any(|variable| {
            variable.storage == Storage::Static || (is_before(&variable.at) && Some(variable.at.line) >= start)
        })
}

/// `directive` with `test` as its `if` clause, or joined to the one that it has.
fn guarded(directive: &str, modifier: &str, test: &str, is_fortran: bool) -> Result<String> {
    let own = syntax::clauses(directive)?
        .into_iter()
        .filter(|clause| clause.name == "if")
        .find_map(|clause| clause.argument.filter(|own| !own.trim_start().starts_with("parallel")));
    Ok(match own {
        Some(own) => {
            let (named, old) = own
                .split_once(':')
                .filter(|(name, _)| name.trim_start().starts_with("target"))
                .map_or((modifier.to_owned(), own), |(name, old)| (format!("{name}: "), old));
            let start = directive
                .match_indices(&format!("({own})"))
                .map(|(place, _)| place)
                .find(|place| directive[..*place].trim_end().to_lowercase().ends_with("if"))
                .unwrap_or_default();
            format!(
                "{}({named}({}) {} ({test})){}",
                &directive[..start],
                old.trim(),
                if is_fortran { ".and." } else { "&&" },
                &directive[start + own.len() + 2..]
            )
        }
        None => format!("{directive} if({modifier}{test})"),
    })
}

/// Whether any directive of `program` is one of OpenACC.
pub fn uses_openacc(program: &Program) -> bool {
    let has_one = |unit: &Unit| {
        Text::read(&unit.path)
            .is_ok_and(|text| directive_lines(&text, unit).iter().any(|line| line.api == Api::OpenAcc))
    };
    program.units.iter().any(has_one)
}

/// Each source file that has device directives, deciding by `size`. `machine` names what the crossings hold for.
pub fn deciding_sources(
    program: &Program,
    size: &str,
    crossings: &[Crossing],
    machine: &str,
) -> Result<Vec<(PathBuf, String)>> {
    if let Ok(earlier) = program.function_called(PREDICATE) {
        return Err(Error::new("this source already decides where to run").at(&earlier.at).help("give the original"));
    }
    check_calls(program, &[Api::OpenAcc, Api::OpenMp])?;
    let mut files = Vec::new();
    for unit in &program.units {
        let (text, is_fortran) = (Text::read(&unit.path)?, unit.language == Language::Fortran);
        let test = if is_fortran { condition(size, crossings, true) } else { format!("{PREDICATE}({size})") };
        let (lines, mut replaced) = (directive_lines(&text, unit), Vec::new());
        for line in &lines {
            let words: Vec<String> = syntax::clauses(&line.text)
                .map_err(|error| error.at(&line.at))?
                .into_iter()
                .map(|clause| clause.name)
                .collect();
            let modifier = match (line.api, words.iter().map(String::as_str).collect::<Vec<_>>().as_slice()) {
                (Api::OpenAcc, ["declare", ..]) => {
                    return Err(Error::new(
                        "data that `declare` keeps on the device cannot follow a decision at run time",
                    )
                    .at(&line.at)
                    .help("use a `data` region"));
                }
                (Api::OpenAcc, [first, ..]) if TAKE_IF.contains(first) => "",
                (Api::OpenMp, ["target", "data" | "enter" | "exit" | "update", ..]) => "",
                (Api::OpenMp, ["target", ..]) => "target: ",
                _ => continue,
            };
            if !is_visible(program, unit, size, &line.at) {
                return Err(Error::new(format!("`{size}` cannot be named at this directive"))
                    .at(&line.at)
                    .help("pass it to this function under the same name"));
            }
            replaced.push((line, Some(guarded(&line.text, modifier, &test, is_fortran)?)));
        }
        let Some((first, _)) = replaced.first() else { continue };
        if let Some((other, _)) = replaced.iter().find(|(other, _)| other.api != first.api) {
            return Err(Error::new("this file offloads with both OpenACC and OpenMP")
                .at(&other.at)
                .help("convert it to one of them with `tremula translate`"));
        }
        let body =
            text.rewritten(if first.api == Api::OpenAcc { "acc" } else { "omp" }, &replaced, &BTreeMap::new(), unit)?;
        let machine =
            machine.replace(|letter: char| !(letter.is_ascii_alphanumeric() || " +-._".contains(letter)), "_");
        let predicate = format!(
            "/* Whether offloading is predicted to pay on {machine}, transfers included. */\nstatic int {PREDICATE}(double size)\n{{\n    return {};\n}}\n\n",
            condition("size", crossings, false)
        );
        files.push((unit.path.clone(), if is_fortran { body } else { predicate + &body }));
    }
    super::agreement::check(program, size)?;
    if files.is_empty() {
        return Err(Error::new("the sources have no directive line that offloads")
            .help("mark loops with OpenACC or OpenMP `target`, outside macros and `_Pragma`"));
    }
    Ok(files)
}
